# Where the dictionary and the joint BiLSTM depart from their defaults, by set.
# All of it was chosen on CRAFT's training articles. A recipe can change any of it.
dictionary:
  CHEBI, CHEBI_EXT:
    stemming: false
    stop_words: [acid, amino, base, buffer, group, lead, nucleus, retinal]
  GO_BP, GO_BP_EXT:
    stop_words: [conjugated, digested, growth, pigment, segment, sensitive]
  GO_CC, GO_CC_EXT:
    stop_words: [assembled, capsule, collagen, mucus, synapsis]
  GO_MF:
    implied: activity
    learn_wordings_of: 2
  GO_MF_EXT:
    implied: activity
  MOP, MOP_EXT:
    stop_words: [coordinate, coordinated, coordination, cycling, electron, hydrogen, reduce,
      reduced, reduction, sulfate]
  NCBITaxon, NCBITaxon_EXT:
    stemming: false
    synonyms: all
    stop_words: [all, ata, blue, california, chimera, class, family, fig, flag, marrow, order,
      prominent, stem, this, white]
  PR, PR_EXT:
    stemming: false
    cased_up_to: 2
    whole_words: false
    stop_words: [fig, for, had, has, map, mice, not, rna, rod, sds, this, was]
  SO, SO_EXT:
    stemming: false
    shortest: 2
    stop_words: [assembly, deficiency, double, downstream, homologous, read, reagent, single,
      upstream]
  UBERON, UBERON_EXT:
    stop_words: [central, extension, finally, flanking, mediated, organization, projection, scale,
      segment, testing, truncated, ventral]
pretraining: {MOP: false, MOP_EXT: false}

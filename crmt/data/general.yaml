# The general sets and their corpora, as `crmt fetch general` lays them out.
# docs/corpora.md explains the keys, and starter/README.md credits the sources.
# These corpora span PubMed, so only the set with the smallest needs an `unseen_floor`.
sets:
  CHEMICAL:
    vocabulary: vocabularies/CTD_chemicals.tsv.gz
    prefixes: [MESH]
    bare_prefix: MESH
    other_release: true
    capitalised: true
    settings:
      ranker: {unseen_floor: 0, trees: 200, threshold: 0.34}
  DISEASE:
    vocabulary: vocabularies/CTD_diseases.tsv.gz
    prefixes: [MESH, OMIM]
    bare_prefix: MESH
    other_release: true
    capitalised: true
    variants: true
    settings:
      ranker: {unseen_floor: 0, trees: 200, threshold: 0.24, second_concept: 0.5}
  GENE:
    vocabulary: vocabularies/*.gene_info.gz
    prefixes: [NCBIGene]
    bare_prefix: NCBIGene
    other_release: true
    reads: [SPECIES, CHEMICAL]
    species:
      NCBITaxon:9606: {prefixes: [h, hu, hs, Hs, rh, hsa]}
      NCBITaxon:10090: {prefixes: [m, mu, Mm, rm, mmu], also: ["NCBITaxon:10088"]}
      NCBITaxon:10116: {prefixes: [r, Rn, rno], also: ["NCBITaxon:10114"]}
      NCBITaxon:7955: {prefixes: [z, zf, Dr], also: ["NCBITaxon:7954"]}
      NCBITaxon:7227: {prefixes: [d, D, Dm, dm], also: ["NCBITaxon:7215"]}
      NCBITaxon:6239: {prefixes: [Ce, ce], also: ["NCBITaxon:6237"]}
      NCBITaxon:559292: {prefixes: [y, Sc], also: ["NCBITaxon:4932", "NCBITaxon:4930"]}
      NCBITaxon:3702: {prefixes: [At], also: ["NCBITaxon:3701"]}
      # No genes of these come by default, but a text about them must not get another's.
      NCBITaxon:8355: {prefixes: [X, x], also: ["NCBITaxon:8353"]}
      NCBITaxon:9031: {prefixes: [Gg]}
      NCBITaxon:9823: {}
      NCBITaxon:9913: {}
      NCBITaxon:284812: {prefixes: [Sp], also: ["NCBITaxon:4896"]}
      NCBITaxon:39947: {prefixes: [Os], also: ["NCBITaxon:4530"]}
    settings:
      ranker: {unseen_floor: 0, symbols: true, trees: 200, threshold: 0.15, candidates: 200}
  PHENOTYPE:
    vocabulary: vocabularies/hp.obo*
    prefixes: [HP]
    subtrees: HP:0000118  # phenotypic abnormality, without inheritance, modifiers and the like
    capitalised: true
    variants: true
    settings:
      # 22 abstracts can teach only a few features.
      ranker:
        threshold: 0.35
        nested: true
        every_name: true
        guesses: false
        gaps: lists
        features: [name_fit, memory_fit, other_form_name_fit, name_lead, memory_lead, words,
          frequency, glue, is_trimmed, is_ragged, stems_rate]
  SPECIES:
    vocabulary: vocabularies/taxdump.tar.gz
    prefixes: [NCBITaxon]
    bare_prefix: NCBITaxon
    # "other sequences" and "unclassified sequences", which are no organisms.
    excluded_subtrees: ["NCBITaxon:28384", "NCBITaxon:12908"]
    settings:
      ranker: {unseen_floor: 0, threshold: 0.34}

# Where two corpora have one document, the first that annotates a set teaches it.
corpora:
  ncbi-disease:
    train: corpora/ncbi-disease/NCBItrainset_corpus.txt
    dev: corpora/ncbi-disease/NCBIdevelopset_corpus.txt
    test: corpora/ncbi-disease/NCBItestset_corpus.txt
    annotates:
      DISEASE: [SpecificDisease, DiseaseClass, Modifier, CompositeMention]
    published:
      DISEASE: [0.837, TaggerOne in PubTator Central]
  bc5cdr:
    train: corpora/bc5cdr/CDR_TrainingSet.PubTator.txt
    dev: corpora/bc5cdr/CDR_DevelopmentSet.PubTator.txt
    test: corpora/bc5cdr/CDR_TestSet.PubTator.txt
    annotates: {DISEASE: Disease, CHEMICAL: Chemical}
    published:
      DISEASE: [0.865, the best single entry in BioCreative V]
      CHEMICAL: [0.895, TaggerOne]
  nlm-gene:
    train: corpora/nlm-gene/NLMgene_Train.PubTator
    dev_every: 4
    test: corpora/nlm-gene/NLMgene_Test.PubTator
    annotates: {GENE: Gene}
  biored:
    train: corpora/biored/Train.PubTator
    dev: corpora/biored/Dev.PubTator
    test: corpora/biored/Test.PubTator
    annotates:
      DISEASE: DiseaseOrPhenotypicFeature
      CHEMICAL: ChemicalEntity
      GENE: GeneOrGeneProduct
      SPECIES: OrganismTaxon
    published:
      DISEASE: [0.805, AIONER with BELHD]
      CHEMICAL: [0.814, AIONER with BELHD]
      GENE: [0.780, AIONER with BELHD]
      SPECIES: [0.944, AIONER with BELHD]
  gnormplus:
    train: corpora/gnormplus/GNormPlus_Train.PubTator
    annotates: {GENE: Gene}
  s800:
    format: s800
    train: corpora/s800/split/train.txt
    dev: corpora/s800/split/devel.txt
    test: corpora/s800/split/test.txt
    annotates: {SPECIES: Species}
    unmarked: &people
      NCBITaxon:9606: [patient, patients, inpatients, outpatients, man, men, woman, women]
  s1000:
    train: corpora/s1000/train
    dev: corpora/s1000/dev
    test: corpora/s1000/test
    prefixes: {Taxonomy: NCBITaxon}
    annotates: {SPECIES: Species}
    unmarked: *people
  gsc-plus:
    format: gsc
    # It has no training split.
    train: corpora/gsc-plus/GSCplus_dev_gold.tsv
    test: corpora/gsc-plus/GSCplus_test_gold.tsv
    annotates: {PHENOTYPE: "*"}
    published:
      PHENOTYPE: [0.763, PhenoTagger]

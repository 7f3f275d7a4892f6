# The sets that crmt knows by name. `SetRules` in sets.py explains the keys.
CHEBI: {group: core, vocabulary: vocabularies/chebi.obo*, prefixes: [CHEBI]}
CL: {group: core, vocabulary: vocabularies/cl.obo*, prefixes: [CL], root: "CL:0000000"}
GO_BP: {group: core, vocabulary: vocabularies/go.obo*, prefixes: [GO], namespace: biological_process, root: "GO:0008150"}
GO_CC: {group: core, vocabulary: vocabularies/go.obo*, prefixes: [GO], namespace: cellular_component, root: "GO:0005575"}
GO_MF: {group: core, vocabulary: vocabularies/go.obo*, prefixes: [GO], namespace: molecular_function, root: "GO:0003674"}
MOP: {group: core, vocabulary: vocabularies/mop.obo*, prefixes: [MOP]}
NCBITaxon:
  group: core
  vocabulary: vocabularies/ncbitaxon.obo*
  prefixes: [NCBITaxon]
  root: "NCBITaxon:1"
  # "other sequences" and "unclassified sequences", which CRAFT's README says were never used.
  excluded_subtrees: ["NCBITaxon:28384", "NCBITaxon:12908"]
PR:
  group: core
  vocabulary: vocabularies/pr.obo*
  prefixes: [PR]
  root: "PR:000000001"
  reads: [CHEBI]
  settings: {ranker: {symbols: true}}
SO: {group: core, vocabulary: vocabularies/so.obo*, prefixes: [SO]}
UBERON: {group: core, vocabulary: vocabularies/uberon.obo*, prefixes: [UBERON]}

CHEBI_EXT: {group: extensions, extends: CHEBI, mirrors: true}
CL_EXT: {group: extensions, extends: CL, mirrors: true}
GO_BP_EXT: {group: extensions, extends: GO_BP, mirrors: true}
GO_CC_EXT: {group: extensions, extends: GO_CC, mirrors: true}
GO_MF_EXT: {group: extensions, extends: GO_MF}  # its _EXT ids are classes of their own
MOP_EXT: {group: extensions, extends: MOP, mirrors: true}
NCBITaxon_EXT: {group: extensions, extends: NCBITaxon, mirrors: true}
PR_EXT: {group: extensions, extends: PR, mirrors: true, mirrors_all: true, reads: [CHEBI_EXT]}
SO_EXT: {group: extensions, extends: SO, mirrors: true}
UBERON_EXT: {group: extensions, extends: UBERON, mirrors: true}

# general.yaml defines these.
CHEMICAL: {group: general}
DISEASE: {group: general}
GENE: {group: general}
PHENOTYPE: {group: general}
SPECIES: {group: general}

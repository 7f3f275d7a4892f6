# The sets that crmt knows by name. `SetRules` in sets.py explains the keys.
CHEBI: {group: core, prefixes: [CHEBI]}
CL: {group: core, prefixes: [CL]}
GO_BP: {group: core, prefixes: [GO], namespace: biological_process}
GO_CC: {group: core, prefixes: [GO], namespace: cellular_component}
GO_MF: {group: core, prefixes: [GO], namespace: molecular_function}
MOP: {group: core, prefixes: [MOP]}
NCBITaxon:
  group: core
  prefixes: [NCBITaxon]
  # "other sequences" and "unclassified sequences", which CRAFT's README says were never used.
  excluded_subtrees: ["NCBITaxon:28384", "NCBITaxon:12908"]
PR: {group: core, prefixes: [PR]}
SO: {group: core, prefixes: [SO]}
UBERON: {group: core, prefixes: [UBERON]}

CHEBI_EXT: {group: extensions, extends: CHEBI, mirrors: true}
CL_EXT: {group: extensions, extends: CL, mirrors: true}
GO_BP_EXT: {group: extensions, extends: GO_BP, mirrors: true}
GO_CC_EXT: {group: extensions, extends: GO_CC, mirrors: true}
GO_MF_EXT: {group: extensions, extends: GO_MF}  # its _EXT ids are classes of their own
MOP_EXT: {group: extensions, extends: MOP, mirrors: true}
NCBITaxon_EXT: {group: extensions, extends: NCBITaxon, mirrors: true}
PR_EXT: {group: extensions, extends: PR, mirrors: true, mirrors_all: true}
SO_EXT: {group: extensions, extends: SO, mirrors: true}
UBERON_EXT: {group: extensions, extends: UBERON, mirrors: true}

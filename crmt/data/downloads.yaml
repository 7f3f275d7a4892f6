# Where `crmt build` and `crmt fetch general` get their files. corpora/downloads.py reads this.
vocabularies:
  - https://ctdbase.org/reports/CTD_chemicals.tsv.gz
  - https://ctdbase.org/reports/CTD_diseases.tsv.gz
  - https://ftp.ncbi.nlm.nih.gov/pub/taxonomy/taxdump.tar.gz
  - https://purl.obolibrary.org/obo/chebi.obo.gz
  - https://purl.obolibrary.org/obo/cl.obo
  - https://purl.obolibrary.org/obo/go.obo
  - https://purl.obolibrary.org/obo/hp.obo
  - https://purl.obolibrary.org/obo/mop.obo
  - https://purl.obolibrary.org/obo/ncbitaxon.obo
  - https://purl.obolibrary.org/obo/pr.obo
  - https://purl.obolibrary.org/obo/so.obo
  - https://purl.obolibrary.org/obo/uberon.obo

genes:
  url: https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO
  # NCBI's folders, with the species that a model has by default.
  groups:
    Mammalia: [Homo_sapiens, Mus_musculus, Rattus_norvegicus]
    Non-mammalian_vertebrates: [Danio_rerio]
    Invertebrates: [Drosophila_melanogaster, Caenorhabditis_elegans]
    Fungi: [Saccharomyces_cerevisiae]
    Plants: [Arabidopsis_thaliana]
    Protozoa: []
    Archaea_Bacteria: []

# For each folder, its addresses. An archive has a list of the files and folders to take from it,
# wherever they lie in it; of a path, the last part is kept.
corpora:
  bc5cdr:
    https://github.com/JHnlp/BioCreative-V-CDR-Corpus/raw/master/CDR_Data.zip:
      [CDR_TrainingSet.PubTator.txt, CDR_DevelopmentSet.PubTator.txt, CDR_TestSet.PubTator.txt]
  biored:
    https://ftp.ncbi.nlm.nih.gov/pub/lu/BioRED/BIORED.zip: [Train.PubTator, Dev.PubTator, Test.PubTator]
  gnormplus:
    https://raw.githubusercontent.com/ncbi/AIONER/b8fa941/data/pubtator/GNormPlus_Train.PubTator: []
  gsc-plus:
    https://github.com/ncbi-nlp/PhenoTagger/raw/master/data/corpus.zip:
      [GSCplus_dev_gold.tsv, GSCplus_test_gold.tsv]
  ncbi-disease:
    https://www.ncbi.nlm.nih.gov/CBBresearch/Dogan/DISEASE/NCBItrainset_corpus.zip:
      [NCBItrainset_corpus.txt]
    https://www.ncbi.nlm.nih.gov/CBBresearch/Dogan/DISEASE/NCBIdevelopset_corpus.zip:
      [NCBIdevelopset_corpus.txt]
    https://www.ncbi.nlm.nih.gov/CBBresearch/Dogan/DISEASE/NCBItestset_corpus.zip:
      [NCBItestset_corpus.txt]
  nlm-gene:
    https://raw.githubusercontent.com/ncbi/AIONER/b8fa941/data/pubtator/NLMgene_Train.PubTator: []
    https://raw.githubusercontent.com/ncbi/AIONER/b8fa941/data/pubtator/NLMgene_Test.PubTator: []
  s800:
    https://species.jensenlab.org/files/S800-1.0.tar.gz: [S800.tsv, pubmedid.tsv, abstracts]
  s800/split:
    https://raw.githubusercontent.com/spyysalo/s800/master/split/train.txt: []
    https://raw.githubusercontent.com/spyysalo/s800/master/split/devel.txt: []
    https://raw.githubusercontent.com/spyysalo/s800/master/split/test.txt: []
  s1000:
    https://jensenlab.org/assets/s1000/S1000-corpus.tar.gz:
      [entire-corpus/train, entire-corpus/dev, entire-corpus/test]

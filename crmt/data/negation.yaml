# The words that --negation goes by. Where several phrases start at one word, the longest counts.

# These negate what follows.
before: [
  "no", without, neither, never, denies, denied, denying, absence of, absent of, free of, free from,
  lack of, lacks, lacked, lacking, devoid of, negative for, ruled out, rules out, ruling out,
  rather than, instead of, none had, none developed, none showed, never had, never developed,
  no longer has, no longer had, no patient had, no patients had, no patient developed,
  no patients developed, none of the patients had, none of the patients developed, none of them had,
  not have, not had, not show, not shown any, not reveal, not develop, not demonstrate, not exhibit,
  not display, not find, not detect, not observe, not report, not experience, not contain,
  not express, not suffer from, not present with, not complain of, not consistent with,
  not diagnosed with, not accompanied by, not associated with, "n't have", "didn't have",
  "doesn't have", "don't have", failed to show, failed to reveal, failed to detect,
  failed to demonstrate, failed to develop, fails to show, unremarkable for,
  is negative for, are negative for, was negative for, were negative for, been negative for,
]
# This negates only a mention that follows at once: "neurons, but not astrocytes".
adjacent: [not]
# These negate the subject of their clause.
after: [
  is absent, are absent, was absent, were absent, is negative, are negative, was negative,
  were negative, is unlikely, was unlikely, is ruled out, are ruled out, was ruled out,
  were ruled out, been ruled out, be ruled out, was excluded, were excluded, been excluded,
  was denied, were denied, was undetectable, were undetectable, not present, not found, not seen,
  not observed, not detected, not detectable, not identified, not noted, not evident, not reported,
  not occur, never observed, never seen, never found, never detected,
]
# These look like the above, and negate nothing.
neutral: [
  not only, not just, not necessarily, with or without, with and without, presence or absence of,
  presence and absence of, no doubt, without doubt, no increase, no decrease, no change,
  no difference, no effect, no significant difference, no significant change, no significant effect,
  no significant increase, no improvement, no more than, no less than, no longer, no cure,
  no treatment for, without difficulty, not ruled out, not been ruled out, not be ruled out,
  cannot be ruled out, not been excluded, whether or not,
]
# A new clause or phrase starts at each of these, which ends what a negation covers.
clauses: [
  but, however, although, though, yet, except, apart from, aside from, other than, whereas, while,
  because, since, which, who, that, when, if, unless, until, therefore, thus, only, still, despite,
  suggesting, indicating, causing, he, she, it, we, they, there,
]
verbs: [
  is, are, was, were, has, have, had, did, does, can, could, may, might, will, would, should,
  developed, showed, shows, revealed, reports, reported, presented, presents, remained, remains,
  persisted, occurred, died, caused, causes, led, leads, resulted, results, complained, complains,
]
prepositions: [in, "on", at, with, among, after, before, during, following, by, due to, from, to]

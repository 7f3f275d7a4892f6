"""Options that several commands share."""

import click

model_option = click.option(
    "--model",
    metavar="DIR",
    help="A model folder or s3:// URI. Default: the starter model inside the package.",
)
sets_option = click.option(
    "--sets",
    metavar="SETS",
    help="Names such as CL,SO_EXT, or core, extensions or all. Default: all that the model has.",
)
min_score_option = click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Keep mentions whose score is at least P. Default: each set's own threshold.",
)
address_option = click.option(
    "--address",
    metavar="ADDRESS",
    help="Join this Ray cluster. Default: a private Ray on this machine.",
)

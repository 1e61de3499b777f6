"""The groups of options that several subcommands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from mobius.cli import _values
from mobius.cli._rings import RING_OPTIONS, SCHEMES
from mobius.cli._terminal import UsageError
from mobius.cli._values import names, positive, weighted_names


def left_out() -> dict[str, object]:
    """Return the values of options that shared code reads, for a subcommand that lacks them."""
    unset = ("scheme", "layout", *RING_OPTIONS, "output", "plot", "key_count")
    columns = ("sizes", "size_column", "label_column")
    empty = ("zones", "exclude", "listed_keys", "key_files")
    return dict.fromkeys(unset + columns) | dict.fromkeys(empty, ()) | {"missing_sizes": 0}


def add_ring_options(parser: ArgumentParser, *, members_only: bool = False) -> None:
    group = parser.add_argument_group("the ring (give one of --members, --count and --ring)")
    source = group.add_mutually_exclusive_group(required=True).add_argument
    source(
        "--members",
        type=weighted_names,
        action="extend",
        metavar="a,b=2",
        help="the members' names, separated by commas. b=2 gives b twice the usual weight",
    )
    source("--count", type=_values.count, metavar="N", help="N members, named member-1 to member-N")
    source(
        "--ring",
        metavar="FILE",
        help="read the members and options from a stored ring. Use this if a name has a comma",
    )
    if members_only:
        return
    option = group.add_argument
    option(
        "--zone",
        type=_values.zone,
        action="append",
        default=[],
        dest="zones",
        metavar="ZONE=a,b",
        help="put these members in a zone, such as a rack. Repeat it for each zone",
    )
    option(
        "--scheme",
        choices=SCHEMES,
        metavar="CLASS",
        help=f"the class that places keys: {', '.join(SCHEMES)} "
        "(default: the class that --layout or --slots needs, or else ring)",
    )
    option(
        "--layout",
        metavar="NAME",
        help="place keys as another system does, such as nginx, kafka or redis-cluster "
        "(default: xxh3, the layout of mobius itself)",
    )
    option(
        "--weight-multiplier",
        type=int,
        metavar="N",
        help="how many vnodes a member has for each unit of its weight. More give a more even load",
    )
    option(
        "--slots",
        type=positive,
        metavar="N",
        help="the number of slots in a slot ring or a slot map",
    )
    option(
        "--seed", type=int, metavar="N", help="the hash's seed. Each one places keys differently"
    )
    option(
        "--probes",
        type=int,
        metavar="N",
        help="how many positions each key tries. More give a more even load, but are slower",
    )
    option(
        "--hash-tag",
        metavar="{}",
        help="two characters, such as {}. If a key has them, only the text between them is hashed",
    )


def add_change_options(parser: ArgumentParser) -> None:
    option = parser.add_argument_group("the change (applied in this order)").add_argument

    def weighted(flag: str, metavar: str, meaning: str) -> None:
        option(flag, type=weighted_names, action="extend", metavar=metavar, help=meaning)

    option("--to-ring", metavar="FILE", help="change to this stored ring")
    option(
        "--replace",
        type=_values.renaming,
        action="append",
        metavar="a=d",
        help="give the place and the keys of member a to a new member d",
    )
    option(
        "--split",
        type=positive,
        metavar="N",
        help="cut each slot of a slot map into N, which moves no key. Choose a prime, such as 1009",
    )
    weighted("--to-members", "a,c", "change to exactly these members")
    option("--remove", type=names, action="extend", metavar="a,b", help="remove these members")
    weighted("--add", "d,e=2", "add these members. With --count, --add 4 adds four numbered ones")
    weighted("--set-weight", "a=2", "give these members new weights")


def add_key_options(parser: ArgumentParser, meaning: str) -> None:
    group = parser.add_argument_group(
        "files of keys",
        "A file has one key on each line, or is a table: CSV, TSV, JSON Lines,\n"
        "Parquet, Feather or a folder of them. It may be compressed.",
    )
    option = group.add_argument
    option(
        "--keys",
        action="extend",
        nargs="+",
        default=[],
        dest="key_files",
        metavar="FILE",
        help=f"{meaning}. Write - for standard input",
    )
    option(
        "--key-column",
        action="append",
        default=[],
        dest="key_columns",
        metavar="NAME",
        help="the column that has the keys. Repeat it to join several columns into one key",
    )
    option(
        "--join-with",
        default=":",
        metavar="TEXT",
        help="the text to put between the columns of a key (default: a colon)",
    )
    size = group.add_mutually_exclusive_group().add_argument
    size(
        "--size-column",
        metavar="NAME",
        help="the column that has each row's size, such as its bytes (default: each counts as 1)",
    )
    size(
        "--sizes",
        action="store_true",
        help="read each line as a key, a tab and a size, with no header",
    )
    option(
        "--columns",
        type=_values.column_names,
        metavar="a,b,c",
        help="names for the first columns of a CSV or TSV file that has no header",
    )
    option(
        "--encoding",
        type=_values.encoding,
        metavar="NAME",
        help="the encoding of the text, such as cp1252 or utf-16 (default: UTF-8)",
    )
    option(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark of the sizes: a point or a comma",
    )
    option(
        "--no-quotes",
        action="store_true",
        help="read the double quotes in a CSV or TSV file as ordinary text",
    )
    option(
        "--trim",
        action="store_true",
        help="remove spaces around each key, and quotes around a line",
    )
    option(
        "--verbatim",
        action="store_true",
        help="accept keys that look like a mistake, such as a row of totals or lines of a log",
    )


def check_key_options(options: Namespace, *, reads_stdin: bool) -> None:
    """Refuse an option that would be ignored."""
    sources = [options.listed_keys, options.key_files, options.key_count]
    if sum(map(bool, sources)) > 1:
        raise UsageError("give the keys in one way: as arguments, --keys or --key-count")
    if options.sizes and (options.key_columns or options.columns):
        raise UsageError("--sizes is for lines of keys: for a table, use --size-column NAME")
    if options.label_column is not None and not options.key_columns:
        raise UsageError(
            "--spread-by names a column of a table, so it needs --key-column too. For labels that "
            "are part of the keys, use --spread-by-prefix"
        )
    if not options.key_files and (any(sources) or not reads_stdin):
        given = {
            "--sizes": options.sizes,
            "--key-column": options.key_columns,
            "--size-column": options.size_column,
            "--decimal": options.decimal,
            "--trim": options.trim,
            "--columns": options.columns,
            "--encoding": options.encoding,
            "--no-quotes": options.no_quotes,
        }
        for flag in filter(given.get, given):
            raise UsageError(f"{flag} describes a file of keys: pass --keys FILE")
    for key in options.listed_keys:
        try:
            key.encode()
        except UnicodeEncodeError:
            raise ValueError(f"key {key!r} is not UTF-8") from None

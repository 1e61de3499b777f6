"""The subcommands, their options and their help."""

from __future__ import annotations

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from mobius import __version__
from mobius.cli._options import (
    add_change_options,
    add_key_options,
    add_ring_options,
    check_key_options,
    left_out,
)
from mobius.cli._terminal import UsageError
from mobius.cli._values import count, names, positive


def _takes_keys(command: ArgumentParser, *, exclude: bool = True) -> None:
    add_ring_options(command)
    add_key_options(command, "read the keys from these files")
    option = command.add_argument
    option(
        "listed_keys",
        nargs="*",
        default=[],
        metavar="KEY",
        help="the keys to place (default: each line of standard input)",
    )
    if exclude:
        option(
            "--exclude",
            type=names,
            action="extend",
            default=[],
            metavar="a,b",
            help="members to skip, because they are down",
        )
    option("--json", action="store_true", help="print one JSON object on each line")


def _reports(command: ArgumentParser, *, keys: bool = True, samples: bool = True) -> None:
    add_ring_options(command, members_only=not keys)
    option = command.add_argument
    option("--json", action="store_true", help="print the report as one JSON object")
    option(
        "--plot", metavar="FILE", help="also save a picture, in a file such as load.png or load.svg"
    )
    option("--all", action="store_true", help="print every row of a long table")
    if samples:
        option(
            "--samples",
            type=positive,
            metavar="N",
            help="how many random keys to try if there is no exact answer (default: a million)",
        )
    if keys:
        add_key_options(
            command, "measure the traffic in these files (default: all keys are equally busy)"
        )


def _ordered(command: ArgumentParser) -> None:
    _takes_keys(command)
    option = command.add_mutually_exclusive_group().add_argument
    option("-n", type=positive, metavar="N", help="print only the first N members")
    option(
        "--replicas",
        type=positive,
        metavar="N",
        help="print N members to hold copies of the key, spread over zones",
    )


def _slot(command: ArgumentParser) -> None:
    _takes_keys(command, exclude=False)


def _new(command: ArgumentParser) -> None:
    add_ring_options(command)
    add_change_options(command)
    command.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write the ring to this file (default: standard output)",
    )


def _distribute(command: ArgumentParser) -> None:
    _takes_keys(command)
    option = command.add_argument
    option("--key-count", type=count, metavar="N", help="share out the keys 0 to N-1")
    option(
        "--replicas",
        type=positive,
        metavar="N",
        help="give each key to N members (default: as in --previous, or else 1)",
    )
    option(
        "--leaders",
        action="store_true",
        help="choose one of each key's members to lead it, and print that one first "
        "(default: as in --previous)",
    )
    spread = command.add_mutually_exclusive_group().add_argument
    spread(
        "--spread-by",
        dest="label_column",
        metavar="NAME",
        help="group the keys by this column, such as their topic, and give each member its share "
        "of every group",
    )
    spread(
        "--spread-by-prefix",
        metavar="TEXT",
        help="as --spread-by, but group by what comes before the last TEXT in each key. "
        "With a colon, orders:7 is in the group orders",
    )
    option(
        "--previous",
        metavar="FILE",
        help="start from this saved plan, move few keys, and print the moves. "
        "Its keys are used if you give none",
    )
    option("-o", "--output", metavar="FILE", help="save the plan, to pass as --previous next time")


def _balance(command: ArgumentParser) -> None:
    _reports(command)
    command.add_argument(
        "--replicas",
        type=positive,
        default=1,
        metavar="N",
        help="count N copies of each key (default: 1)",
    )


def _diff(command: ArgumentParser) -> None:
    _balance(command)
    add_change_options(command)
    command.add_argument(
        "--distinct",
        action="store_true",
        help="count each of your keys once, at its last size, as a migration would copy it",
    )
    option = command.add_mutually_exclusive_group().add_argument
    option(
        "--ranges",
        action="store_true",
        help="list the ranges of positions on the ring that change owner",
    )
    option(
        "--moved-slots",
        action="store_true",
        help="list each slot that moves, with its old and new owner",
    )
    option(
        "--copies",
        action="store_true",
        help="list each of your keys that must be copied, with its source and target",
    )


def _recommend(command: ArgumentParser) -> None:
    _reports(command, keys=False, samples=False)
    option = command.add_argument
    option(
        "--peak",
        type=float,
        default=1.05,
        metavar="RATIO",
        help="the highest load to allow, as a multiple of a member's fair share (default: 1.05)",
    )
    option(
        "--grow-to",
        type=positive,
        metavar="N",
        help="choose settings that still hold with N members",
    )
    option(
        "--probes",
        type=positive,
        dest="fixed_probes",
        metavar="N",
        help="consider only rings with N probes",
    )


def _rebalance(command: ArgumentParser) -> None:
    _reports(command, samples=False)
    add_change_options(command)
    command.add_argument(
        "-o", "--output", metavar="FILE", help="save the new slot map in this file"
    )


COMMANDS: dict[str, tuple[Callable[[ArgumentParser], None], str, list[str]]] = {
    "get": (
        _takes_keys,
        "print each key and its owner",
        [
            "--members a,b=2,c user:1 user:2",
            "--ring ring.json --exclude b < keys.txt",
        ],
    ),
    "ordered": (
        _ordered,
        "print each key and its members in order of preference",
        [
            "--members a,b,c,d -n 3 user:1",
            "--members a,b,c,d --zone east=a,b --zone west=c,d --replicas 2 < keys.txt",
        ],
    ),
    "slot": (
        _slot,
        "print each key, its slot and its owner",
        [
            "--layout kafka --count 12 user:1",
            "--ring map.json < keys.txt",
        ],
    ),
    "new": (
        _new,
        "store a ring as JSON, or change a stored one",
        [
            "--members a,b=2,c --weight-multiplier 500 -o ring.json",
            "--ring ring.json --add d -o next.json",
            "--layout crc32 --count 8 -o map.json",
        ],
    ),
    "distribute": (
        _distribute,
        "share a fixed set of keys evenly among the members",
        [
            "--members a,b,c --key-count 12 -o plan.json",
            "--members a,b --previous plan.json -o plan.json",
            "--members a,b,c --keys requests.tsv --sizes --replicas 2 --leaders",
            "--members a,b --spread-by-prefix : big:0 big:1 small:0 small:1",
        ],
    ),
    "balance": (
        _balance,
        "show how even the members' loads are",
        [
            "--count 20 --plot load.png",
            "--ring ring.json --keys requests.tsv --sizes",
            "--ring ring.json --keys log.csv --key-column user --size-column bytes",
            "--ring ring.json --keys trace.csv --columns time,key --key-column key",
        ],
    ),
    "diff": (
        _diff,
        "show which keys move when the members change",
        [
            "--members a,b,c --add d",
            "--ring ring.json --to-ring next.json --ranges",
            "--ring ring.json --add d --keys log.csv --key-column user --distinct",
            "--ring ring.json --remove b --replicas 2 --keys keys.txt --copies",
        ],
    ),
    "failures": (
        _reports,
        "show who inherits the keys of each member or zone that goes down",
        [
            "--members a,b,c,d --zone east=a,b --zone west=c,d",
            "--ring ring.json --keys log.csv --key-column user --json",
        ],
    ),
    "recommend": (
        _recommend,
        "find the cheapest settings that keep the peak load down",
        [
            "--count 20 --peak 1.1 --grow-to 50",
            "--members a,b=2,c --json",
        ],
    ),
    "rebalance": (
        _rebalance,
        "even out a slot map's load by moving few slots",
        [
            "--ring map.json --split 1009 --add 1 -o next.json",
            "--ring map.json --split 1009 --keys log.csv --key-column user --size-column bytes",
        ],
    ),
}
"""For each: what adds its options, its summary, and its examples."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _make_parser(name: str, usage: str, description: str, examples: list[str]) -> ArgumentParser:
    return _Parser(
        prog=name,
        usage=f"{name} {usage}",
        description=description,
        epilog="examples:" + "".join(f"\n  mobius {example}" for example in examples),
        # With no width, argparse imports shutil to find one, which is a tenth of start-up.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=80),
        allow_abbrev=False,
    )


def _explain_commands(arguments: list[str]) -> NoReturn:
    """Print the help or the version, or say that there is no such subcommand."""
    parser = _make_parser(
        "mobius",
        "COMMAND [options]",
        "Consistent hashing: place keys on members, and study how they spread.",
        [f"{name} {examples[0]}" for name, (_, _, examples) in COMMANDS.items()],
    )
    parser.add_argument("--version", action="version", version=f"mobius {__version__}")
    commands = parser.add_subparsers(
        required=True,
        metavar="COMMAND",
        title="commands",
        help="for its options, run mobius COMMAND --help",
    )
    for name, (_, summary, _) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(arguments[:1])
    parser.error("the subcommand must come first")


def parse(arguments: list[str]) -> Namespace:
    """Only the subcommand that is named has its options built, which is most of the time taken."""
    if not arguments or arguments[0] not in COMMANDS:
        _explain_commands(arguments)
    name, *arguments = arguments
    add_options, summary, examples = COMMANDS[name]
    parser = _make_parser(
        f"mobius {name}",
        "(--members a,b | --count N | --ring FILE) [options]",
        f"{summary[0].upper()}{summary[1:]}.",
        [f"{name} {its}" for its in examples],
    )
    add_options(parser)
    if parser.get_default("listed_keys") is not None:
        parser.usage = f"{parser.usage} [KEY ...]"
    options, rest = parser.parse_known_args(arguments)
    takes_keys = "listed_keys" in options
    if rest and not takes_keys:
        hint = "" if rest[0].startswith("-") else ". Separate names with commas, not spaces"
        parser.error(f"unrecognized arguments: {' '.join(rest)}{hint}")
    if rest:  # argparse takes only the first run of keys
        late = _Parser(prog=parser.prog, add_help=False)
        late.add_argument("keys", nargs="*")
        options.listed_keys = [*options.listed_keys, *late.parse_args(rest).keys]
    takes_files = "key_files" in options
    options = Namespace(**left_out() | vars(options), command=name, arguments=arguments)
    if takes_files:
        check_key_options(options, reads_stdin=takes_keys)
    return options

"""`plan`: run or resume an experiment, and print the link to its comparison."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Sequence
from urllib.parse import quote, urlencode

from benchdash_agent import config, values
from benchdash_agent.delivery import BETWEEN_RUNS_TIMEOUT_S, Uploader
from benchdash_agent.hosts import Hosts, add_location_options, read_location_options
from benchdash_agent.messages import AgentError, counted, say, show, warn
from benchdash_agent.plans.description import filter_of, question_of, reporter_for
from benchdash_agent.plans.looks import Looks
from benchdash_agent.plans.model import SEQUENTIAL_LABEL, Plan
from benchdash_agent.plans.progress import PlanState, Progress
from benchdash_agent.plans.reading import read_plan
from benchdash_agent.plans.runner import Runner
from benchdash_agent.plans.schedule import LEVELS, Step, print_listing, schedule
from benchdash_agent.plans.setups import AwaitingReboot
from benchdash_agent.plans.stages import Stages
from benchdash_agent.plans.template import write_new_plan
from benchdash_agent.reporting import Reporter
from benchdash_agent.server import COMPARISON, Refused, Server, ServerError
from benchdash_agent.spool import Spool


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "plan",
        help="run the experiment in a plan file, or go on with it",
        description="Run the workloads and variants of an INI file, interleaved. Started again "
        "after any stop, a plan goes on where it was.",
    )
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE")
    add(
        "--new",
        action="store_true",
        help="write a first plan to FILE or standard output, for the database on this machine or "
        "the one that --db names: mariadb, mysql, postgresql or a URL",
    )
    add("--more", metavar="N", help="repeat the undecided cells of a finished plan N times more")
    add("--dry-run", action="store_true", help="list what would be run, and run nothing")
    add("--restart", action="store_true", help="begin again, as a new experiment")
    add("--retry-failed", action="store_true", help="make the runs that failed again")
    add("--experiment", metavar="NAME", help="name the experiment, in place of NAME-DATE-TIME")
    add("--label", action="append", default=[], metavar="K=V", help="label the runs; repeatable")
    add_location_options(parser)
    config.add_options(parser)
    parser.set_defaults(handler=run_plan)


def run_plan(options: argparse.Namespace) -> int:
    if options.new:
        write_new_plan(options.file or "", options.db or "")
        return 0
    if not options.file:
        raise AgentError("Name the plan's file. To write a first one, use: plan --new FILE")
    settings, plan = config.load(options), read_plan(Path(options.file))
    more = 0 if options.more is None else values.count(options.more, "--more")
    labels = values.labels(options.label, "--label")
    if options.experiment:
        labels.update(values.labels([f"experiment={options.experiment}"], "--experiment"))
    name = labels.pop("experiment", None)
    plan = replace(
        plan,
        labels={**plan.labels, **labels},
        location=read_location_options(options, plan.location),
    )
    _check_repeating(plan, more)
    steps = schedule(plan)
    spool = Spool(settings.spool)
    progress = Progress(spool, plan.file)
    uploader = Uploader(spool, Server(settings, BETWEEN_RUNS_TIMEOUT_S))
    with Hosts(plan.location) as hosts:
        _check(plan, steps, hosts)
        if options.dry_run:
            state = (None if options.restart else progress.load()) or progress.fresh(
                plan.name, name
            )
            steps = schedule(plan, state.stages)
            print_listing(
                _remaining(steps, progress, state, options.retry_failed), state.experiment
            )
            if more:
                say("The runs that --more adds are not listed: the server says which they are.")
            return 0
        with progress.lock():
            earlier = progress.load()
            if earlier and name not in (None, earlier.experiment) and not options.restart:
                raise AgentError(
                    f"This plan began as experiment {earlier.experiment}. Leave out --experiment "
                    "to go on with that, or add --restart."
                )
            if earlier and options.restart:
                Runner(schedule(plan, earlier.stages), hosts, uploader, progress, earlier).abandon()
            state = (None if options.restart else earlier) or progress.fresh(plan.name, name)
            stages = Stages(plan, state.stages)
            steps, looks = stages.steps, Looks(stages, uploader, progress, state, more)
            remaining = _remaining(steps, progress, state, options.retry_failed)
            state.total = len(steps) + sum(looks.possible_runs().values())
            state.link = "" if remaining else state.link
            progress.save(state)
            if remaining and hosts.remote and not state.reboot:
                hosts.remote.boot_id()
            _say_start(plan, state, len(remaining), len(steps), more)
            with reporter_for(steps, state, settings, hosts) as reporter:
                try:
                    Runner(steps, hosts, uploader, progress, state).run(remaining, looks, reporter)
                except AwaitingReboot:
                    say(
                        "The plan stops here. "
                        "After the reboot, start it again with the same command."
                    )
                    return 0
                finally:
                    all_sent = uploader.flush()
                    reporter.note(has_unsent_runs=not all_sent)
                looks.say_outcome()
                return _conclude(plan, uploader, progress, state, reporter, all_sent)


def _say_start(plan: Plan, state: PlanState, remaining: int, known: int, more: int) -> None:
    name = f"Experiment {state.experiment}"
    if remaining:
        later = ", and then more in undecided cells" * (state.total > known)
        say(f"{name}: {remaining} of {known} runs to make{later}.")
    elif more or state.total > known or (plan.is_sequential and not state.link):
        say(f"{name}: {counted(known, 'run')} made so far.")
    else:
        say(f"{name} is complete. For a new one, add --restart.")


def _check_repeating(plan: Plan, more: int) -> None:
    if more and not plan.by:
        raise AgentError("--more repeats undecided comparisons, and this plan has one variant.")
    labelled = (
        plan.labels,
        *(w.labels for w in plan.workloads),
        *(v.labels for v in plan.variants),
    )
    if (more or plan.is_sequential) and any(SEQUENTIAL_LABEL in labels for labels in labelled):
        raise AgentError(
            f"until-decided and --more set the label '{SEQUENTIAL_LABEL}'. Give yours another name."
        )


def _check(plan: Plan, steps: Sequence[Step], hosts: Hosts) -> None:
    for step in {step.pairing: step for step in steps}.values():
        job = step.job("")
        hosts.check(job.target(), job.environment())
        if plan.reboots and not hosts.remote and hosts.snapshots(job.target()).host is None:
            raise AgentError(
                f"The database of {step.pairing} is on another machine, whose reboots the agent "
                "cannot see. Set db_host in [plan]."
            )
        # A set-up may be what builds or installs the program.
        if not any(step.hooks(level).setup for level in LEVELS):
            job.check_program()


def _remaining(
    steps: Sequence[Step], progress: Progress, state: PlanState, retry: bool
) -> list[Step]:
    outcomes = progress.outcomes(state)
    measured = {step.pairing for step in steps if outcomes.get(step.key) == 0}
    for pairing, step in {step.pairing: step for step in steps}.items():
        definition = step.definition()
        if pairing in measured and state.definitions.get(pairing, definition) != definition:
            # Release 0.1.0 masked fewer passwords and put some options elsewhere, so the same
            # file can have had another digest.
            if not (state.has_old_definitions and progress.is_newer_than_plan()):
                raise AgentError(
                    f"The command or labels of {pairing} have changed since experiment "
                    f"{state.experiment} measured it. Undo the change, or add --restart."
                )
            warn(
                f"Release 0.1.0 began this plan, and read {pairing} differently. The file is "
                "unchanged, so it goes on. If a variable or --label has changed, add --restart."
            )
        state.definitions[pairing] = definition
    state.has_old_definitions = False
    return [s for s in steps if s.key not in outcomes or (retry and outcomes[s.key])]


def _conclude(
    plan: Plan,
    uploader: Uploader,
    progress: Progress,
    state: PlanState,
    reporter: Reporter,
    all_sent: bool,
) -> int:
    if all_sent and not state.link:
        state.link = permalink(uploader.server, plan, state.experiment)
        progress.save(state)
    reporter.announce("finished", comparison=state.link.rpartition("/")[2])
    if reporter.url:
        say(f"The experiment's page: {reporter.url}")
    if failed := sum(map(bool, progress.outcomes(state).values())):
        warn(f"{counted(failed, 'run')} failed. To try again, add --retry-failed.")
    say("The comparison:" if all_sent else "The comparison, once the results have been sent:")
    # A server that takes reports also knows the test `auto`.
    link = state.link or live_link(uploader.server, plan, state.experiment, bool(reporter.url))
    show(f"{link}\n".encode())
    return 1 if failed or uploader.refused else 0


def permalink(server: Server, plan: Plan, experiment: str) -> str:
    """A frozen comparison of the variants, or '' if this token may not make one."""
    if not plan.by or server.config.missing():
        return ""
    spec = {**question_of(plan), "filter": [filter_of(experiment)]}
    # A server of release 0.1.0 refuses the test `auto`.
    for test in (spec["test"], "welch"):
        try:
            path = server.project_path("comparisons")
            return str(server.post(path, {**spec, "test": test}, COMPARISON)["url"])
        except ServerError as error:
            if not isinstance(error, Refused):
                break
    return ""


def live_link(server: Server, plan: Plan, experiment: str, is_auto_known: bool) -> str:
    """A page that compares whatever has arrived by the time it is opened."""
    config = server.config
    project = f"{config.url or '$BENCHDASH_URL'}/p/{quote(config.project) or 'PROJECT'}"
    query = [("by", key) for key in plan.by]
    query += [("baseline", f"{key}={plan.baseline.dimensions[key]}") for key in plan.by]
    query.append(("filter", filter_of(experiment)))
    return f"{project}/compare/?{urlencode(query + [('test', 'auto')] * is_auto_known)}"

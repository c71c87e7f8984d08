"""A supervised workflow within one run: the user's version, its settings, and its rewrites."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from selfmend.core.backend import AgentSpec
from selfmend.core.change import OPEN, Change
from selfmend.core.events import RewriteChanged
from selfmend.rewriting import loader, trials
from selfmend.rewriting.rewrites import Rewrite, Rewrites
from selfmend.rewriting.sources import PlanSources
from selfmend.runtime.context import RunContext
from selfmend.workflow import usercode
from selfmend.workflow.context import Context
from selfmend.workflow.groups import Supervisor
from selfmend.workflow.nodes import seconds, several
from selfmend.workflow.plans import Plan


@dataclass(frozen=True)
class Inheritance:
    """A rewrite that an earlier run left for this one, and whether this one plays it."""

    change: str | None = None
    arm: trials.Arm = "new"
    counted: bool = False


@dataclass
class Workflow:
    run: RunContext
    plan: Plan
    text: str
    """The plan file's text. Like `plan` and `settings`, it is the user's own version."""
    settings: Supervisor
    inputs: Mapping[str, str]
    forced: bool
    """Whether `--supervise` was given."""
    _loaded: dict[str, Plan] = field(default_factory=dict)

    @cached_property
    def sources(self) -> PlanSources:
        return PlanSources.of(self.run.project, self.plan, self.settings.sources)

    @cached_property
    def origin(self) -> str:
        return self.sources.as_loaded(self.text)

    @cached_property
    def subject(self) -> str:
        inside = self.sources.folder == self.run.project.root
        return self.sources.names[0] if inside else str(self.sources.files[0])

    @cached_property
    def rewrites(self) -> Rewrites:
        return Rewrites(self.run.log.ledger, self.sources.store, self.subject)

    @property
    def ladder(self) -> tuple[AgentSpec, ...]:
        """The agents that write rewrites. None, if the run has no agent and none was asked for."""
        run = self.run
        has_one = any([self.forced, run.agents.given_ladder, run.journal.get("agent", str)])
        return several(self.settings.rewriter) or (run.agents.ladder if has_one else ())

    @property
    def own(self) -> list[Rewrite]:
        """The rewrites that this run made."""
        return [one for one in self.rewrites.all() if one.change.run_id == self.run.id]

    @property
    def for_later_runs(self) -> list[Rewrite]:
        """Rewrites of the user's present version that were made for later runs."""
        lasting = (one for one in self.rewrites.all() if one.outlives_its_run)
        return [one for one in lasting if one.details.origin == self.origin]

    @property
    def inheritance(self) -> Inheritance:
        return self.run.journal.get("inheritance", Inheritance) or Inheritance()

    @property
    def head(self) -> Rewrite | None:
        """The rewrite that the run is to play, if any."""
        inherited = self.inheritance.change if self.inheritance.arm == "new" else None
        playable = [*self.rewrites.lineage(self.rewrites.get(inherited))][::-1]
        playable += [one for one in self.own if not one.details.deferred]
        return next((one for one in reversed(playable) if one.change.status == "applied"), None)

    @property
    def version(self) -> str:
        return head.details.after if (head := self.head) else self.origin

    @property
    def cool_at(self) -> float:
        """When the cooldown ends."""
        latest = max((one.change.created_at for one in self.own), default=0.0)
        return latest + (seconds(self.settings.cooldown) or 0.0)

    def open(self) -> None:
        """Drop what the user's edits have outdated, and give a new run what was left for it."""
        for one in reversed(self.rewrites.all()):
            concerns_us = one.outlives_its_run or one.change.run_id == self.run.id
            if (
                one.change.status in OPEN
                and concerns_us
                and not self.rewrites.fits(one, self.origin)
            ):
                self.tell(self.rewrites.withdraw(one, "Your own edit of the plan replaces it."))
        if self.run.journal.get("inheritance", Inheritance) is None:
            left = Inheritance()
            for one in self.for_later_runs:
                if one.change.status == "applied":
                    left = Inheritance(one.id, trials.draw(one) if one.for_performance else "new")
            self.run.journal.put("inheritance", left)

    def files(self, version: str) -> loader.Files:
        return dict(zip(self.sources.files, self.sources.texts(version).values(), strict=True))

    async def load(self, version: str) -> Plan:
        if version != self.origin and version not in self._loaded:
            loader.forget(self.sources.files)
            self._loaded[version] = await loader.load(self.files(version))
        return self._loaded.get(version, self.plan)

    async def playable(self, version: str) -> Plan:
        """The version's nodes, with the goal, stop conditions and hooks of the user's version."""
        own, loaded = replace(self.plan, files=self.sources.files), await self.load(version)
        if loaded is self.plan:
            return own

        async def function(ctx: Context) -> Supervisor:
            root = await usercode.call(loaded.function, ctx, timeout=usercode.QUICK_SECONDS)
            children = root.children if isinstance(root, Supervisor) else (root,)
            return Supervisor(*children, goal=self.settings.goal)

        marks = loaded.fingerprints
        return replace(own, function=function, version=loaded.version, fingerprints=marks)

    def tell(self, change: Change) -> None:
        self.run.events.commit([RewriteChanged(change.id, change.status, change.result)])

    async def call_back(self, name: str, argument: object) -> None:
        """Call one of the Supervisor's callbacks. If it fails, that is only a warning."""
        if function := getattr(self.settings, name):
            try:
                await usercode.call(function, argument, timeout=usercode.SLOW_SECONDS)
            except usercode.PlanError as error:
                self.run.events.tell(f"{name} failed: {error}", warning=True)

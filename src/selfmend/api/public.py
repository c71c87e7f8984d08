"""Gathers the names that `selfmend` exports."""

from selfmend.api.results import Result as Result
from selfmend.api.tasks import Task as Task
from selfmend.api.tasks import arefine as arefine
from selfmend.api.tasks import refine as refine
from selfmend.checks.command import Command as Command
from selfmend.checks.function import Function as Function
from selfmend.checks.judge import Judge as Judge
from selfmend.core.check import Verdict as Verdict
from selfmend.core.errors import SelfmendError as SelfmendError
from selfmend.core.errors import UsageError as UsageError
from selfmend.core.failures import classify as classify
from selfmend.core.paired import PairedTest as PairedTest
from selfmend.tuning.grouping import group_errors as group_errors

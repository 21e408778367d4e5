from . import plots, scheduling
from .agents import ArmAgent, PlatformAgent, ServerAgent
from .errors import Cancelled, InputError
from .experiment import run
from .incentives import audit, collude, compare, deviate, equilibrium, tournament
from .jit import step
from .mechanisms import Mechanism
from .model import MarketModel
from .papers import reproduce
from .planning import schedule
from .plugins import load_plugin
from .ranking import first_losing_score, pay_bids, pull_all, pull_at_random, pull_best, top_k
from .report import write_report
from .results import Audit, Collusion, Comparison, Outcome, Reproduction, Results, Schedules, Tournament, load
from .scenario import Scenario
from .scheduling import Plan, best_schedule
from .steps import Award, Setting, View, average, fits
from .strategies import AdaptiveStrategy, ConstantStrategy

__version__: str
__all__ = [
    "AdaptiveStrategy",
    "ArmAgent",
    "Audit",
    "Award",
    "Cancelled",
    "Collusion",
    "Comparison",
    "ConstantStrategy",
    "InputError",
    "MarketModel",
    "Mechanism",
    "Outcome",
    "Plan",
    "PlatformAgent",
    "Reproduction",
    "Results",
    "Scenario",
    "Schedules",
    "ServerAgent",
    "Setting",
    "Tournament",
    "View",
    "audit",
    "average",
    "best_schedule",
    "collude",
    "compare",
    "deviate",
    "equilibrium",
    "first_losing_score",
    "fits",
    "load",
    "load_plugin",
    "pay_bids",
    "plots",
    "pull_all",
    "pull_at_random",
    "pull_best",
    "reproduce",
    "run",
    "schedule",
    "scheduling",
    "step",
    "top_k",
    "tournament",
    "write_report",
]

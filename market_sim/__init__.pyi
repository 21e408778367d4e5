from . import plots, scheduling
from .abm.agents import ArmAgent, PlatformAgent, ServerAgent
from .abm.model import MarketModel
from .analyses.audit import audit, deviate
from .analyses.collusion import collude
from .analyses.compare import compare
from .analyses.equilibrium import equilibrium
from .analyses.run import run
from .analyses.schedule import schedule
from .analyses.tournament import tournament
from .core.compile import step
from .core.selection import first_losing_score, pay_bids, pull_all, pull_at_random, pull_best, top_k
from .core.steps import Award, Setting, View, average, fits
from .errors import Cancelled, InputError
from .mechanisms import Mechanism
from .papers import reproduce
from .report import write_report
from .results import Audit, Collusion, Comparison, Outcome, Reproduction, Results, Schedules, Tournament, load
from .scenario import Scenario
from .scenario.plugins import load_plugin
from .scheduling import Plan, best_schedule
from .strategies import AdaptiveStrategy, ConstantStrategy

__version__: str
_imported_at: float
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

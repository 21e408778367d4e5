"""Who gains by lying alone."""

from market_sim.analyses.audit.auditing import audit, audit_verdicts, deviate, likely_audit_seconds

__all__ = ["audit", "audit_verdicts", "deviate", "likely_audit_seconds"]

"""Test a model for identity bias, blind spots and evasion."""

from comity.evaluate.audit.result import Audit
from comity.evaluate.audit.run import audit

__all__ = ["Audit", "audit"]

"""The audit: each mechanism against its line in the ledger, or else the releases from outside."""

from dpbandit.privacy.audit.black_box.bounds import audit_samples
from dpbandit.privacy.audit.procedure import audit
from dpbandit.privacy.audit.report import AuditReport

__all__ = ["AuditReport", "audit", "audit_samples"]

"""A black-box audit: a lower bound on epsilon from runs on neighbouring streams."""

from dpbandit.privacy.audit.bounds import audit_samples
from dpbandit.privacy.audit.procedure import audit
from dpbandit.privacy.audit.report import AuditReport

__all__ = ["AuditReport", "audit", "audit_samples"]

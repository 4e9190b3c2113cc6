"""Each mechanism against its line in the ledger, on streams whose releases are forced equal."""

"""Every route from data to a release. Each clips its own input and draws its own noise."""

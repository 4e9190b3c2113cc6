"""What users get back: results, studies, their files on disk, and failed runs."""

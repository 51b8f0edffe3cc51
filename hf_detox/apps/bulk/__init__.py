"""`rewrite` and `score` on whole files and corpora."""

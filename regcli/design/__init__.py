"""From columns to a design matrix: profile, preparation, formula, blueprint."""

"""Progress, plots and animations."""

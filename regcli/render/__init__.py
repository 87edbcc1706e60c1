"""Reports as terminal tables, JSON, CSV, Markdown, LaTeX, HTML, JUnit and plots."""

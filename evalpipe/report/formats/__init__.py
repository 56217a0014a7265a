"""Each output: the page, the index, Markdown, JUnit and charts for notebooks."""

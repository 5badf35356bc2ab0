"""A module for each page. `comity.web.workbench.PAGES` lists them."""

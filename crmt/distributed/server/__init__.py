"""The annotator as a web service on Ray Serve, with a page to try it on."""

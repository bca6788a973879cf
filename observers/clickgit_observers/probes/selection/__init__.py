"""Running only the tests that a change can reach, inside the one real run.

`record`, `orders`, `reach`, `writers`, `outline` and `statements` are plain logic, which
`git click` uses too. The rest runs in the check's own Python, from 3.12 on. It is loaded once
pytest has been, so it may import the standard modules that pytest does.
"""

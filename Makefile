PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick docs

# Both jobs on samples, or on your own with PHOTOS=folder, VIDEO=file and THING=phrase.
demo: .venv/demo-installed
	$(BIN)/python examples/demo.py $(if $(PHOTOS),--photos "$(PHOTOS)") $(if $(VIDEO),--video "$(VIDEO)") \
		$(if $(THING),--thing "$(THING)")

test: .venv/test-installed node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests that take no more than a few seconds each.
quick: .venv/test-installed
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

# Rewrites docs/commands.md from the commands' help.
docs: .venv/demo-installed
	$(BIN)/python docs/make_commands.py > docs/commands.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable . scikit-image
	touch $@

# trackers asks for opencv-python, which would overwrite the cv2 of the bench extra.
.venv/test-installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable ".[train,cluster,mqtt,bench]"
	$(BIN)/python -m pip install --quiet --no-deps trackers
	touch $@

node_modules/installed: package-lock.json
	npm ci --silent --no-audit --no-fund
	touch $@

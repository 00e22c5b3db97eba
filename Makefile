BIN := .venv/bin

.PHONY: lint

# mypy needs the folders laid out as they are installed.
lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typecheck/herdless
	ln -sf $(CURDIR)/herdless/*.py $(CURDIR)/models $(CURDIR)/streamer build/typecheck/herdless/
	$(BIN)/mypy -p herdless

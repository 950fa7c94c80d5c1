# `make` alone lists the targets. Each sets up what it needs under .tools/.

PROFILE ?= v4
PORT ?= 8470
PYTHON ?= python3

# The archive of `make dist` has its programs in bin/, and needs no Rust.
BIN := $(if $(wildcard Cargo.toml),$(or $(CARGO_TARGET_DIR),target)/debug,bin)
SANDBOX := $(BIN)/atf-sandbox

export PIP_DISABLE_PIP_VERSION_CHECK := 1
export PYTHONDONTWRITEBYTECODE := 1
export SAM_CLI_TELEMETRY := 0
export AWS_EC2_METADATA_DISABLED := true
export NO_PROXY := 127.0.0.1,localhost,$(or $(NO_PROXY),$(no_proxy))

need = @command -v $(1) >/dev/null || { echo "$(1) is missing: $(2)" >&2; exit 1; }

.PHONY: help build demo up down

help:
	@grep -h '^[a-z-]*:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | expand -t 14

demo: .tools/emulator/ready build ## Tell the story of an order and a refund on the real stack
	@$(SANDBOX) demo --profile $(PROFILE)

up: .tools/emulator/ready build ## Start the sandbox (PROFILE=v4|v5|servicenow|strict, PORT=first of four)
	@$(SANDBOX) up --profile $(PROFILE) --port $(PORT)

down: ## Stop the sandbox
	@if [ -x $(SANDBOX) ]; then $(SANDBOX) down; else echo "No sandbox is up."; fi

build:
ifneq ($(wildcard Cargo.toml),)
	$(call need,cargo,install Rust 1.95 or later from https://rustup.rs)
	$(call need,cc,install a C compiler such as gcc or clang)
	@[ -x $(SANDBOX) ] || echo "Building the functions, atf and the sandbox. The first time takes several minutes." >&2
	@cargo build --locked
endif

# One Python environment for each requirements file.
define environment
.tools/$(1)/ready: $(2)
	$$(call need,$(PYTHON),install Python 3.11 or later)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "Python's venv module is missing: install python3-venv" >&2; exit 1; }
	@echo "Installing the $(1) packages in .tools/$(1)." >&2
	@$(PYTHON) -m venv .tools/$(1)
	@.tools/$(1)/bin/pip install --quiet --requirement $(2)
	@touch $$@
endef

$(eval $(call environment,emulator,infra/sandbox/requirements.txt))

# Testing, linting and packaging need the sources.
-include infra/develop.mk

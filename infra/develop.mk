# The targets that need the sources. The Makefile includes this file.

.PHONY: test interop lint release dist sam-demo bench soak upgrade advisories combinations

TARGET := $(or $(CARGO_TARGET_DIR),target)
RELEASED := 240b17c
# Only these binaries have unit tests, and each harness takes time to link.
TESTED_BINARIES := atf atf-sandbox tool-draft-order
PYTEST := -m pytest -q -p no:cacheprovider
NODE_MODULES := tests/node/node_modules/.package-lock.json
RELEASE_TOOLS := PATH="$(CURDIR)/.tools/release/bin:$$PATH"

$(eval $(call environment,clients,tests/clients/requirements.txt))
$(eval $(call environment,interop,tests/interop/requirements.txt))
$(eval $(call environment,strands,tests/strands/requirements.txt))
$(eval $(call environment,peers,tests/peers/requirements.txt))
$(eval $(call environment,bench,tests/bench/requirements.txt))
$(eval $(call environment,lint,infra/requirements-lint.txt))
$(eval $(call environment,release,infra/requirements-release.txt))

.tools/interop/ready: tests/clients/requirements.txt

$(NODE_MODULES): tests/node/package-lock.json
	$(call need,npm,install Node.js 22.18 or later)
	npm --prefix tests/node ci

# The end-to-end tests mostly wait, so they run four at a time even on two cores.
test: .tools/emulator/ready .tools/clients/ready build ## Run the unit, simulation and end-to-end tests
	cargo test --workspace --locked --lib $(TESTED_BINARIES:%=--bin %) --test '*' --no-fail-fast -- --test-threads 4
	$(SANDBOX) run -- .tools/clients/bin/python $(PYTEST) tests/clients
	$(SANDBOX) demo --profile strict

interop: .tools/emulator/ready .tools/interop/ready .tools/strands/ready .tools/peers/ready $(NODE_MODULES) build ## Test against other people's clients, servers and a browser
	$(SANDBOX) run -- .tools/interop/bin/python $(PYTEST) tests/interop
	$(SANDBOX) run -- .tools/strands/bin/python $(PYTEST) tests/strands
	ATF_BINARIES=$(abspath $(BIN)) .tools/peers/bin/python $(PYTEST) tests/peers
	$(SANDBOX) run -- npm --prefix tests/node test

lint: .tools/emulator/ready .tools/interop/ready .tools/lint/ready $(NODE_MODULES) ## Run the formatters' checks, linters, type checkers and scanners
	$(call need,cargo-deny,install it with cargo install --locked cargo-deny)
	$(call need,shellcheck,install it with your package manager)
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- --deny warnings
	cargo deny --locked check licenses bans sources
	.tools/lint/bin/ruff format --check
	.tools/lint/bin/ruff check
	.tools/interop/bin/mypy --strict examples --exclude billing_executor
	.tools/interop/bin/mypy --strict examples/billing_executor
	.tools/interop/bin/mypy --strict --ignore-missing-imports infra/sandbox/emulator infra/combinations.py
	npm --prefix tests/node run --silent lint
	shellcheck .ci/run examples/curl.sh infra/dist.sh
	.tools/lint/bin/cfn-lint template.yaml examples/billing_executor/template.yaml
	.tools/emulator/bin/python infra/combinations.py

combinations: .tools/emulator/ready .tools/lint/ready ## Lint the template under every combination of its optional parameters
	.tools/emulator/bin/python infra/combinations.py --every

release: .tools/release/ready
	$(RELEASE_TOOLS) cargo lambda build --release --locked

dist: release ## Pack dist/*.tar.xz (and a larger .tar.gz), which deploys and demonstrates without Rust
	$(call need,xz,install xz-utils)
	infra/dist.sh $(TARGET)/lambda

sam-demo: .tools/emulator/ready .tools/release/ready build ## Rehearse sam validate, build and deploy on the emulator
	$(RELEASE_TOOLS) sam validate --lint --region us-east-1
	$(RELEASE_TOOLS) sam build
	$(RELEASE_TOOLS) $(SANDBOX) demo --profile $(PROFILE) --sam .aws-sam/build/template.yaml

bench: .tools/bench/ready .tools/release/ready ## Measure the release build beside two Python Lambdas and a bare Rust one
	$(RELEASE_TOOLS) cargo lambda build --release --locked --workspace --exclude atf-tests --exclude atf-simulation
	.tools/bench/bin/python tests/bench/run.py --functions $(TARGET)/lambda --atf $(TARGET)/lambda/atf/bootstrap

soak: .tools/emulator/ready build ## Make thousands of mixed calls under faults, and check the books
	cargo test --workspace --locked --test soak -- --ignored --nocapture

# The last release, built in a folder of its own. It needs the repository's history.
.tools/$(RELEASED)/ready:
	rm -rf $(@D) && mkdir -p $(@D)/.tools
	git archive $(RELEASED) | tar --extract --directory $(@D)
	ln -s ../../emulator $(@D)/.tools/emulator
	cd $(@D) && cargo build --workspace --locked --target-dir target
	touch $@

upgrade: .tools/emulator/ready .tools/$(RELEASED)/ready build ## Update the last release's stack, with a request in every status
	ATF_RELEASED=$(CURDIR)/.tools/$(RELEASED) cargo test --workspace --locked --test e2e -- --ignored in_flight::upgrade

advisories: ## Look for known vulnerabilities in the crates. It fetches RustSec's database
	$(call need,cargo-deny,install it with cargo install --locked cargo-deny)
	cargo deny --locked check advisories

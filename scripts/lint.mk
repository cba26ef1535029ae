C_FILES = $(sort $(shell find bench bpf include vmlinux user tests -name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci bench scripts tests) deploy/completion.bash $(wildcard tests/k8s/guest/*.sh)
TIDY = xargs -P $$(nproc) -I {} $(CLANG_TIDY) --quiet {} --
# clang-tidy counts on stderr the warnings that it has hidden in system headers.
QUIETLY = 2>&1 | { grep -v ' generated\.$$' || true; }

.PHONY: lint format

lint: SHELL = /bin/bash -o pipefail
lint: $(SKELETONS) ## Check formatting, layers, C, shell, Python, Ruby and JavaScript
	@echo clang-format
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	scripts/check-layers
	shellcheck -x $(SHELL_FILES)
	mypy --strict --cache-dir $(BUILD)/mypy user/run/deps/shims/sitecustomize.py
	flake8 --max-line-length 110 user tests
	find user tests -name '*.rb' | xargs -n 1 ruby -wc >/dev/null
	find user tests -name '*.js' -o -name '*.cjs' | xargs -n 1 node --check
	@echo clang-tidy
	@printf '%s\n' $(BPF_SOURCES) | $(TIDY) $(BPF_FLAGS) $(QUIETLY)
	@$(CLANG_TIDY) --quiet bpf/memcg.bpf.c -- $(BPF_FLAGS) -DTIDE_PLAIN_LOADS $(QUIETLY)
	@printf '%s\n' $(USER_SOURCES) $(TEST_SOURCES) | $(TIDY) $(TEST_FLAGS) $(QUIETLY)

format: ## Format the C files
	@$(CLANG_FORMAT) -i $(C_FILES)

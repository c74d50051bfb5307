# The two generated files. Run `make -C deploy rules` or `make -C deploy pins`.
.PHONY: rules pins

rules:  # after editing prometheus/alerts.yml; kustomize cannot wrap a plain rule file
	{ echo '# Generated from prometheus/alerts.yml by `make -C deploy rules`.'; \
	  printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: nbstream\nspec:\n'; \
	  sed -e '/^ *#/d' -e '/^$$/d' -e 's/^/  /' prometheus/alerts.yml; } > kubernetes/monitoring/rules.yaml

pins:  # after changing the dependencies; ARGS=--upgrade moves every pin
	../.venv/bin/uv pip compile ../pyproject.toml --extra fast --extra object-storage --universal \
	  --python-version 3.11 --only-binary :all: --no-annotate --quiet \
	  --custom-compile-command 'make -C deploy pins' --output-file image/requirements.txt $(ARGS)

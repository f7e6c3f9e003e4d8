job_defaults:
  all: {proxy: "${PROXY}", every: 1d}
report:
  webhook: {webhook_url: "${HOOK}", format: json}

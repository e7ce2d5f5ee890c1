name: claims

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  claims:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      # In your own project, change these two steps: install it and discover-tpr, and name your claims.
      - run: pip install -c constraints.txt -e '.[torch]'
      - run: pytest claims/shown
      - name: Show the verdicts on the run's page
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: claims-report
          path: report/

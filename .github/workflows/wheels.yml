# NOT YET RUN. This workflow passes actionlint, and cibuildwheel accepts its options, which are in
# pyproject.toml. But no runner has built with it, and evtok has never run on macOS or on Arm. So it
# starts only by hand, and publishes nothing. `make wheel` is the tested way to a wheel.
name: Wheels (not yet run)

on: workflow_dispatch

permissions:
  contents: read

jobs:
  wheel:
    # Each runner builds for its own processor, so that it can test what it built.
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # On Linux, cibuildwheel copies them into its container with the rest of the checkout.
      - name: Get the libraries that the wheel carries
        run: scripts/wheel-libraries build/wheel/libraries
      - name: Build the wheel, and run a job with it
        run: |
          python -m pip install cibuildwheel==4.3.5
          python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
          if-no-files-found: error

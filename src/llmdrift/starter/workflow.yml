name: llmdrift
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      MODEL: py:evals/models.py:current # or, say, openai:gpt-4o-mini
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      # llmdrift is not on PyPI: set this variable to its git+https:// address, or vendor a copy.
      - name: Install llmdrift
        env:
          SOURCE: ${{ vars.LLMDRIFT_SOURCE || './vendor/llmdrift' }}
        run: pip install "$SOURCE"
      - name: Compare with the baseline
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        # With --study, the candidate gets this branch's prompts, and not the baseline's.
        run: >
          llmdrift compare run:evals/baseline.jsonl "$MODEL" --study evals/study.yaml
          --fail-on broken --fail-on regression --max-requests 2000
          --markdown comment.md --junit junit.xml --html report.html
      - name: Comment on the pull request
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        continue-on-error: true # a fork's token may not comment
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh pr comment ${{ github.event.number }} --body-file comment.md
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: llmdrift
          path: |
            report.html
            junit.xml

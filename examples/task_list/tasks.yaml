# In a copy of this folder: selfmend build tasks.yaml --agent local
tasks:
  - id: words
    description: Implement words() in words.py.
    check: python3 -m unittest test_words

  - id: bars
    description: Implement bar() in bars.py.
    check: python3 -m unittest test_bars

  - id: chart
    description: Implement chart() in chart.py.
    check: python3 -m unittest test_chart
    needs: [words, bars]

"""The lemmas that every proof may use. Each holds of any tree, under any rules.

A lemma is one fact with one sentence. Every lemma in a file of this folder is found, and they are
proved together, so none has to be listed or put in order. If one is false, only those that cannot
be proved without it are lost. `budgetproof.kernel.lemmas` explains the four shapes.

    budgetproof prove --lemmas            what fails, with a counterexample to induction
    budgetproof prove --lemmas -k spend   only a file, or the lemmas with that text in their name
    budgetproof prove --lemmas --record   all of them, and then write their digest to the record
"""

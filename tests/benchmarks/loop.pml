/* One looping agent whose trigger reads its last call. peers_loop.py fills in the figures. */

int history = $overhead, seen, turns;

/* Add any amount of a range to the history, the largest first. */
inline add(least, most) {
  amount = most;
  do
  :: break
  :: amount > least -> amount--
  od;
  history = history + amount;
  amount = 0
}

active proctype agent() {
  int amount;
  do
  :: turns < $turns ->
    if
    :: seen >= $at ->
      atomic { assert(history + $summary <= $window); history = $overhead; seen = 0; add(0, $keep) };
      atomic { add(1, $summary) }
    :: else
    fi;
    atomic {
      assert(history + $max_output <= $window);
      turns++;
      add(1, $output);
      /* Only whether the trigger is reached matters, which spares Spin most of its states. */
      seen = (history >= $at -> $at : 0)
    };
    atomic { add(0, $tools) }
  :: else -> break
  od
}

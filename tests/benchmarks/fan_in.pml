/* A lead and its children, with no rule on. peers.py fills in the figures, in thousands of tokens. */

int occupancy;
byte done;

inline hold(tokens) {
  occupancy = occupancy + tokens;
  assert(occupancy <= $window)
}

/* One option for each size of a result, largest first. */
#define RETURN if $returns fi

#ifndef COUNTED
proctype child() {
  bool running;
  running = true;  /* spawn: local, so that partial-order reduction can put spawns in one order */
  RETURN;
end:
  false
}
#endif

active proctype lead() {
  byte spawned;
  d_step { hold($overhead) };  /* spawn */
#ifndef COUNTED
  atomic {
    do
    :: spawned < $count -> run child(); spawned++
    :: else -> break
    od
  };
  done == $count;
#else
  /* Symmetry reduction by hand: children are counted, not named. */
  do
  :: d_step { spawned < $count -> spawned++ }
  :: atomic { done < spawned -> RETURN }
  :: done == $count -> break
  od;
#endif
  atomic { hold($synthesis) };  /* join */
  occupancy = 0  /* return */
}

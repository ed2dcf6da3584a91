"""Admission: `spawn`, and the residual."""

from budgetproof.reference.account import DONE, RUNNING, WAITING, Account
from budgetproof.reference.books import Books, count
from budgetproof.reference.errors import (
    BreakerOpenError,
    ContextBudgetInvariantError,
    InputsNotDoneError,
    ReassemblyBudgetExceededError,
    SlotsFullError,
)
from budgetproof.reference.kinds import Kind
from budgetproof.reference.last_call import over_kept_back, plan
from budgetproof.reference.limits import (
    Excess,
    Refusal,
    over_charged,
    over_fuel,
    over_promised,
    over_slots,
    over_window,
)
from budgetproof.reference.needs import Reason, in_phase, standing
from budgetproof.reference.progress import (
    newly_awaited,
    no_longer_earmarked,
    over_kept,
    over_pledged,
)
from budgetproof.reference.spend import overspent
from budgetproof.reference.truth import Moves, Reality, Truth
from budgetproof.vocabulary import Event


def _parent_working(books: Books, account: Account, event: Event) -> Reason:
    parent = account.parent
    return f"its parent {standing(parent)}" if parent and not parent.working else None


class Spawn(Kind, name="spawn"):
    needs = (in_phase(WAITING), _parent_working)

    def misbehaviour(self, books: Books, account: Account, truth: Truth, event: Event) -> Reason:
        parent, most = account.parent, account.agent.per_turn
        if parent and (each := account.agent.per_restart) is not None:
            begun = [
                x for x in books.children(parent) if x.role == account.role and x.phase != WAITING
            ]
            if len(begun) >= each * (parent.burned - 1):
                return f"{parent.name} starts no more of {account.role} until it is restarted"
        if not (parent and parent.agent.loops):
            return None
        if not parent.between_calls:
            return f"its parent {parent.name} is not between calls"
        if most is not None and parent.started.get(account.role, 0) >= most:
            return f"{parent.name} has started its {most:,} of {account.role} for this turn"
        return None

    def check(self, books: Books, account: Account, event: Event) -> Refusal | None:
        if excess := over_slots(account, books.rules):
            return Refusal(SlotsFullError, "slots", "start", excess)
        refusal = _inputs(books, account) or _breaker(books, account) or self._room(books, account)
        if not refusal and books.rules.reserve_children:
            refusal = _room_ahead(books, account)
        if not refusal and books.rules.reserve_calls:
            refusal = _spend_ahead(books, account)
        if not refusal and books.rules.reserve_last_call:
            refusal = _last_call(account, event)
        return refusal

    def accept(self, books: Books, account: Account, event: Event) -> None:
        agent = account.agent
        debits, grant, reserve, slot = _opening(books, account)
        if books.rules.reserve_children:
            account.awaited = agent.child_results
            if account.parent:
                account.parent.awaited += newly_awaited(account, slot)
        if books.rules.reserve_calls:
            account.earmarked = agent.child_spend
            if account.parent:
                account.parent.earmarked -= no_longer_earmarked(account)
        if account.parent and (books.rules.end_on_refusal or books.rules.reserve_last_call):
            account.parent.keep_back(*plan(account.parent, agent, event))
        account.post(debits, 0, grant, reserve, slot)
        account.enter(RUNNING)
        account.tally(burned=1)
        account.history = agent.overhead + _inheritance(account)
        if account.parent and agent.per_turn is not None:
            started = account.parent.started
            started[account.role] = started.get(account.role, 0) + 1
        if agent.task is not None:
            count(books.spawned_tasks, account, agent.task)
        for role in agent.after:
            account.degraded |= books.degraded_roles.get((agent.parent, role), 0) > 0

    def refuse(self, books: Books, account: Account, event: Event, rule: str) -> None:
        account.deferred |= rule != "slots"

    def moves(self, reality: Reality, truth: Truth, event: Event) -> Moves:
        if truth.context.live or truth.ended:
            return []
        return [(truth, truth.context._replace(live=True, inherited=_inheritance(truth)))]

    def truth_if_accepted(self, reality: Reality, truth: Truth, event: Event) -> None:
        if not (truth.context.live or truth.ended):
            truth.add(starts=1)
            limits = [truth.agent.window, *(above.agent.pool for above in truth.line())]
            for limit in limits:
                truth.unsound |= limit is not None and limit < truth.agent.floor
            for role in truth.agent.after:
                itself = role == truth.role
                truth.unsound |= reality.unmet.get((truth.agent.parent, role), 0) > itself

    def for_room(self, rule: str) -> bool:
        return rule in ("conservation", "reserve-synthesis", "admit-by-floor")

    def due_fits(self, truth: Truth) -> bool:
        return truth.due_fits_limits() and (not truth.parent or truth.parent.due_fits_window())

    def over_admitted(self, books: Books, account: Account, own: int, slot: int) -> Excess | None:
        return over_promised(account, own, slot)

    def _room(self, books: Books, account: Account) -> Refusal | None:
        rules, parent = books.rules, account.parent
        debits, grant, reserve, slot = _opening(books, account)
        conserving = rules.conservation == "operation"
        if conserving and (excess := over_charged(account, debits)):
            return Refusal(ContextBudgetInvariantError, "conservation", "start", excess)
        if not (rules.admit_by_floor or (rules.reserve_synthesis and conserving)):
            return None
        if (
            rules.reserve_synthesis
            and parent
            and (excess := over_window(parent, "promised", parent.promised_window + slot))
        ):
            action = f"start with a slice of {slot:,}"
            return Refusal(ReassemblyBudgetExceededError, "reserve-synthesis", action, excess)
        own = account.own_after(debits, 0, grant, reserve)
        if excess := self.over_admitted(books, account, own, slot):
            rule = "admit-by-floor" if rules.admit_by_floor else "reserve-synthesis"
            return Refusal(ContextBudgetInvariantError, rule, "start", excess)
        return None


def _inheritance(child: Account | Truth) -> int:
    parent = child.parent
    return parent.history if child.agent.inherits and parent and parent.agent.loops else 0


def _opening(books: Books, account: Account) -> tuple[int, int, int, int]:
    """The debits, grant, reserve and slot with which an agent starts."""
    agent, rules = account.agent, books.rules
    debits = agent.overhead + _inheritance(account)
    if not (account.parent or rules.charge_on_materialize):
        debits += sum(item.tokens for item in books.items.values())
    grant = agent.floor if rules.admit_by_floor else 0
    if not rules.reserve_synthesis:
        return debits, grant, 0, 0
    return debits, grant, agent.synthesis, agent.slice if account.parent else 0


def _inputs(books: Books, account: Account) -> Refusal | None:
    agent, parent = account.agent, account.parent
    if not (parent and agent.after and books.rules.wait_for_inputs):
        return None
    for role in agent.after:
        itself = role == account.role
        if books.unfinished_roles.get((agent.parent, role), 0) > itself:
            break
    else:
        return None

    def why() -> str:
        inputs = (each for each in books.children(parent) if each.role == role)
        late = [each for each in inputs if each.phase != DONE and each is not account]
        return f"its input {standing(late[0])}" if late else f"its input {role} was given up"

    return Refusal(InputsNotDoneError, "wait-for-inputs", "start", why=why)


def _breaker(books: Books, account: Account) -> Refusal | None:
    agent = account.agent
    if agent.task is not None and books.counts_against(agent.repeats):
        number, limit = books.spawned_tasks.get((agent.parent, agent.task), 0) + 1, agent.repeats
        if number > limit:
            why = (
                f"it would be spawn {number:,} of the task {agent.task!r}, whose limit is {limit:,}"
            )
            repeats = Excess(agent.parent, "repeats", "counted", number, limit)
            return Refusal(BreakerOpenError, "breaker", "start", repeats, lambda: why)
    if books.rules.breaker == "fuel" and (excess := over_fuel(account)):
        return Refusal(BreakerOpenError, "breaker", "start", excess)
    return None


def _room_ahead(books: Books, account: Account) -> Refusal | None:
    debits, grant, reserve, slot = _opening(books, account)
    kept = account.own_after(debits, 0, grant, reserve) + account.agent.child_results
    awaited = newly_awaited(account, slot)
    excess = over_kept(account, kept, above=awaited)
    if not excess and account.parent and awaited:
        excess = over_kept(account.parent, awaited, below=kept)
    return excess and Refusal(ContextBudgetInvariantError, "reserve-children", "start", excess)


def _spend_ahead(books: Books, account: Account) -> Refusal | None:
    pledged = account.agent.spend_floor + account.agent.child_spend
    excess = over_pledged(account, pledged, above=-no_longer_earmarked(account))
    return excess and overspent(account, "reserve-calls", "start", excess)


def _last_call(account: Account, event: Event) -> Refusal | None:
    parent = account.parent
    more = plan(parent, account.agent, event)[1] - parent.kept_back if parent else 0
    excess = over_kept_back(account, 0, above=more)
    return excess and overspent(account, "reserve-last-call", "start", excess)


def shares(books: Books, parent: Account) -> dict[str, int | None]:
    """Each working child's share of the residual; `None` where no pool limits it."""
    left = [
        above.agent.pool - above.promised_pool
        for above in parent.line()
        if above.agent.pool is not None
    ]
    working = [child.agent for child in books.children(parent) if child.working]
    if not left:
        return {child.name: None for child in working}
    free, weights = max(min(left), 0), sum(child.priority for child in working)
    return {child.name: free * child.priority // weights if weights else 0 for child in working}

"""The *Behaviour* of each event: which schedules a design allows. No keeper enforces it."""

from budgetproof.reference.account import WAITING, Account
from budgetproof.reference.books import Books
from budgetproof.reference.truth import Truth
from budgetproof.vocabulary import Event


def misbehaviour(books: Books, truth: Truth, event: Event) -> str | None:
    """Why an event whose *Needs* hold is not something that its agent does."""
    account = books.accounts[event.agent]
    agent, name, tokens = account.agent, event.agent, event.tokens
    match event.kind:
        case "work" if tokens < 1:
            return "work is at least 1 token"
        case "work" if truth.work + tokens > agent.work.most:
            return f"{name}'s work would be {truth.work + tokens:,}, above {agent.work.most:,}"
        case "hydrate" | "take-handle" if event.item not in agent.reads:
            return f"{name} does not read {event.item}"
        case "join" if not account.join_due:
            return f"{name} has no join due"
        case "join":
            return _work_left(books, account, truth)
        case "return":
            return _bad_result(account, event) or _work_left(books, account, truth)
        case "fail" if not agent.may_fail:
            return f"{name} may not fail"
        case "drop" if account.phase is WAITING and (agent.optional or not account.deferred):
            return f"{name} is {'optional' if agent.optional else 'waiting, and was never refused'}"
        case "grade" if not _grades(books, account, books.accounts[str(event.subject)]):
            return f"{name} does not grade {event.subject}"
        case "begin" if account.calls >= agent.calls.most:
            return f"{name} has begun its most calls, {agent.calls.most:,}"
        case "begin" if tokens != agent.call_cost.most:
            return f"a call of {name} has a maximum of {agent.call_cost.most:,}, not {tokens:,}"
        case "settle" if tokens < agent.call_cost.least:
            return f"a call of {name} costs at least {agent.call_cost.least:,}, not {tokens:,}"
        case "abort" | "cancel" if not agent.may_cancel:
            return f"{name} may not be cancelled"
    return None


def _work_left(books: Books, account: Account, truth: Truth) -> str | None:
    agent = account.agent
    if account.shortfall:
        return None
    if truth.work < agent.work.least:
        return f"{agent.name} has done {truth.work:,} of its least work, {agent.work.least:,}"
    held = sum(books.items[item].tokens for item in truth.holds)
    read = sum(books.items[item].tokens for item in set(agent.reads))
    return f"{agent.name} holds {held:,} of the {read:,} that it reads" if held < read else None


def _bad_result(account: Account, event: Event) -> str | None:
    agent, (least, most) = account.agent, account.agent.returns
    if not least <= event.tokens <= most:
        return f"{agent.name} returns {least:,} to {most:,}, not {event.tokens:,}"
    if event.unresolved and not agent.may_fail:
        return f"{agent.name} may not fail, so it leaves nothing unresolved"
    if account.calls < agent.calls.least and not account.unpaid:
        return f"{agent.name} has begun {account.calls:,} of its least calls, {agent.calls.least:,}"
    if account.join_due and not account.unjoined:
        return f"{agent.name} has a join due"
    return None


def _grades(books: Books, grader: Account, subject: Account) -> bool:
    graders = books.accounts.values() if grader is subject else (grader,)
    return any(subject.role in each.agent.grades for each in graders)

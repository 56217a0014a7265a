"""Writes the example data beside this file. All of it is simulated: no row is a real customer."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit


def churn_scores(rows: int = 3000) -> pl.DataFrame:
    """Two calibrated models that each see part of the true risk, the challenger a little more."""
    random = np.random.default_rng(1)
    plan = random.choice(["basic", "plus", "premium"], rows, p=[0.5, 0.3, 0.2])
    base = np.select([plan == "basic", plan == "plus"], [-1.7, -2.0], -2.2)
    seen_by_both, seen_by_challenger = random.normal(0, 1.8, rows), random.normal(0, 0.8, rows)
    risk = expit(base + seen_by_both + seen_by_challenger)
    # The mean of a logistic curve over normal noise is close to a flatter logistic curve.
    champion = expit((base + seen_by_both) / np.sqrt(1 + np.pi * 0.8**2 / 8))
    days = np.sort(random.integers(0, 181, rows))
    return pl.DataFrame(
        {
            "scored_on": [date(2025, 1, 1) + timedelta(days=int(day)) for day in days],
            "region": random.choice(["north", "south", "east", "west"], rows),
            "plan": plan,
            "p_v1": champion.clip(1e-4, 1 - 1e-4).round(4),
            "p_v2": risk.clip(1e-4, 1 - 1e-4).round(4),
            "churned": np.where(random.random(rows) < risk, "yes", "no"),
        }
    )


def payments(rows: int = 2000) -> pl.DataFrame:
    """About one payment in twenty is fraud. The risk is not linear in the features."""
    random = np.random.default_rng(2)
    amount = random.lognormal(3.5, 1, rows).round(2)
    account_days = random.integers(1, 1500, rows)
    hour = random.integers(0, 24, rows)
    channel = random.choice(["shop", "web", "app"], rows, p=[0.5, 0.3, 0.2])
    failed_logins = random.poisson(0.4, rows)
    logit = (
        -6.4
        + 1.2 * (np.log(amount) - 3.5)
        + 2.2 * (account_days < 150)
        + 1.6 * (hour < 5)
        + 1.5 * (channel == "web")
        + 1.2 * failed_logins
    )
    return pl.DataFrame(
        {
            "amount": amount,
            "account_days": account_days,
            "hour": hour,
            "channel": channel,
            "failed_logins": failed_logins,
            "outcome": np.where(random.random(rows) < expit(logit), "fraud", "genuine"),
        }
    )


TOPICS = {
    "refund": "money back refund charged twice return order paid",
    "login": "password locked account reset code sign email",
    "delivery": "parcel late courier tracking address arrived order",
    "billing": "invoice charged card price plan paid receipt",
    "cancel": "cancel subscription close account stop plan leave",
}
PRIORITIES = np.array(["low", "normal", "high", "urgent"])
TAGS = {"angry": -1.2, "repeat": -1.6, "legal": -3.0, "vip": -2.0}


def tickets(rows: int = 1200) -> pl.DataFrame:
    """Support tickets, with the made-up output of three models: answers, priorities and tags."""
    random = np.random.default_rng(3)
    topics = np.array(list(TOPICS))
    topic = random.choice(topics, rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    filler = f"hello please help my the is was not why can you today {' '.join(TOPICS.values())}"
    text = [
        " ".join(random.permutation([*random.choice(TOPICS[name].split(), 2), *words]))
        for name, words in zip(topic, random.choice(filler.split(), (rows, 5)), strict=True)
    ]
    confidence = random.beta(5, 1, rows)
    answer = np.where(random.random(rows) < confidence, topic, random.choice(topics, rows))
    chance = random.random(rows) / (1.05 - confidence)
    answer = np.select([chance < 0.2, chance < 0.25], ["I cannot tell", answer + "."], answer)
    need = random.normal(1.3, 0.9, rows)
    priority, guess = (
        PRIORITIES[np.clip(need + random.normal(bias, 0.4, rows), 0, 3).round().astype(int)]
        for bias in (0, 0.15)
    )
    risk = expit(random.normal(list(TAGS.values()), 2, (rows, 4)) + random.normal(0, 1, (rows, 1)))
    has = random.random(risk.shape) < risk
    return pl.DataFrame(
        {
            "channel": random.choice(["email", "chat"], rows),
            "text": text,
            "topic": topic,
            "llm_answer": np.char.capitalize(answer),
            "llm_confidence": confidence.round(3),
            "priority": priority,
            "predicted_priority": guess,
            "tags": ["|".join(np.array(list(TAGS))[row]) for row in has],
            **{f"p_{tag}": risk[:, k].round(3) for k, tag in enumerate(TAGS)},
        }
    )


def loans(rows: int = 12_000) -> pl.DataFrame:
    """A scorecard that is sound, but for large loans through brokers. Incomes fall in 2025."""
    random = np.random.default_rng(4)
    days = np.sort(random.integers(0, 540, rows))
    age = random.integers(19, 75, rows)
    income = random.lognormal(3.6 + 0.004 * (age - 45) - 0.2 * (days > 365), 0.4).round()
    amount, arrears = random.lognormal(2.3, 0.6, rows).round(1), random.poisson(0.4, rows)
    channel = random.choice(["branch", "online", "broker"], rows, p=[0.4, 0.35, 0.25])
    logit = -1.3 + 1.2 * np.log(amount / income) + 1.1 * arrears - 0.025 * (age - 45)
    unseen = 1.6 * ((channel == "broker") & (amount > 14))
    grade = np.searchsorted([0.02, 0.04, 0.08, 0.15, 0.3], expit(logit))
    return pl.DataFrame(
        {
            "loan": [f"L{number:05}" for number in range(rows)],
            "granted": [date(2024, 1, 1) + timedelta(days=int(day)) for day in days],
            "age": age,
            "sex": random.choice(["female", "male"], rows, p=[0.45, 0.55]),
            "income": income.astype(int),
            "amount": amount,
            "arrears": arrears,
            "channel": channel,
            "pd": expit(logit).round(4),
            "rating": np.array(list("ABCDEF"))[grade],
            "defaulted": (random.random(rows) < expit(logit + unseen)) * 1,
        }
    )


def prompts(items: int = 300, runs: int = 3) -> tuple[pl.DataFrame, ...]:
    """Tickets' topics, and the logs of two prompts. Each is unsure of a few, the new of fewer."""
    random = np.random.default_rng(5)
    topics = np.array(list(TOPICS))
    ticket, topic = np.array([f"T{n:03}" for n in range(items)]), random.choice(topics, items)
    hardness, logs = random.normal(size=items), []
    for skill in (7, 9):
        chance = expit(skill - 5 * hardness - random.normal(0, 2, items))
        at = random.permutation(np.repeat(np.arange(items), runs))
        is_sure = random.random(len(at)) < chance[at]
        output = np.where(is_sure, topic[at], random.choice(topics, len(at)))
        logs.append(pl.DataFrame({"ticket": ticket[at], "output": output}))
    # A long ticket costs more and takes longer under both prompts. The new one is shorter.
    length = dict(zip(ticket, random.lognormal(0, 0.6, items), strict=True))
    for at, size in enumerate((1.0, 0.7)):
        tokens = size * logs[at]["ticket"].replace_strict(length).to_numpy()
        ms = 400 * tokens**0.5 * random.lognormal(0, 0.4, len(tokens))
        logs[at] = logs[at].with_columns(cost=(0.002 * tokens).round(5), ms=ms.astype(int))
    return pl.DataFrame({"ticket": ticket, "topic": topic}), *logs


if __name__ == "__main__":
    folder = Path(__file__).parent
    churn_scores().write_csv(folder / "simulated_churn_scores.csv")
    payments().write_csv(folder / "simulated_payments.csv")
    tickets().write_csv(folder / "simulated_tickets.csv")
    loans().write_parquet(folder / "simulated_loans.parquet")
    gold, old, new = prompts()
    gold.write_csv(folder / "simulated_gold.csv")
    old.write_ndjson(folder / "simulated_old_prompt.jsonl")
    new.write_ndjson(folder / "simulated_new_prompt.jsonl")

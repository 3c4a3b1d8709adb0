"""The examples for public data, on invented files of the same form that hold a known pattern."""

import random
from datetime import date, timedelta

import torch

from examples.training import loan_default, next_item


def ratings(path, last_film):
    """Each user watches films in the order of their numbers, but for the last."""
    draw, lines = random.Random(0), []
    for user in range(200):
        first = draw.randrange(100)
        films = [(first + step) % 100 for step in range(20)]
        films[-1] = last_film(films[-1], draw)
        lines += [f"{user}\t{film}\t3\t{880_000_000 + 60 * i}\n" for i, film in enumerate(films)]
    draw.shuffle(lines)
    path.write_text("".join(lines))
    return str(path)


def test_the_next_film_is_found_where_it_follows_from_the_last(tmp_path):
    path = ratings(tmp_path / "u.data", lambda film, _: film)
    results = next_item.main(path, str(tmp_path / "out"), epochs=3)
    assert results["GRU"][0] > 0.95
    assert results["popularity"][0] < 0.2


def test_the_last_film_does_not_leak(tmp_path):
    path = ratings(tmp_path / "u.data", lambda _, draw: draw.randrange(100))
    assert next_item.main(path, str(tmp_path / "out"), epochs=3)["GRU"][0] < 0.2


def test_ranks_count_ties_and_films_with_no_token_as_losses():
    logits = torch.zeros(2, 13)
    logits[0, :3] = torch.tensor([9.0, 2.0, 1.0])  # Token 0 is no film, so token 2 is second.
    hit_rate, ndcg = next_item.scores(logits, torch.tensor([2, 2]), torch.arange(1, 13), n_users=4)
    assert (hit_rate, round(ndcg, 4)) == (0.25, 0.1577)


def default_aucs(folder, overdrawn_from):
    """A third of the accounts default, and are overdrawn from that many days after their loan."""
    draw, granted = random.Random(0), date(1997, 6, 1)
    transactions = ["trans_id;account_id;date;type;operation;amount;balance;k_symbol"]
    loans = ["account_id;date;status"]
    for account in range(150):
        loans.append(f"{account};{granted:%y%m%d};{'CCD'[account % 3]}")
        for day in range(-100, 30, 10):
            sign = -1 if account % 3 == 2 and day >= overdrawn_from else 1
            cells = [len(transactions), account, f"{granted + timedelta(day):%y%m%d}", "in", "cash"]
            cells += [draw.randint(1, 900), sign * draw.randint(1, 9000), "rent"]
            transactions.append(";".join(map(str, cells)))
    for name, lines in ("trans.asc", transactions), ("loan.asc", loans):
        (folder / name).write_text("\n".join(lines))
    paths = (str(folder / name) for name in ("trans.asc", "loan.asc", "out"))
    return loan_default.main(*paths, epochs=1, repeats=1)


def test_an_overdraft_before_a_loan_predicts_its_default(tmp_path):
    assert min(default_aucs(tmp_path, overdrawn_from=-80).values()) > 0.9


def test_an_overdraft_from_the_day_of_a_loan_does_not_leak(tmp_path):
    assert max(default_aucs(tmp_path, overdrawn_from=0).values()) < 0.65

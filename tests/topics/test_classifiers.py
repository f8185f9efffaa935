import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.svm import SVC

from groundswell.formats.errors import GroundswellError
from groundswell.models.topics import Topic
from groundswell.models.topics.classifier import Classifier, unit_rows
from groundswell.models.topics.fusion import confusion_matrix, fuse
from groundswell.models.topics.search import Examples, search
from groundswell.models.topics.terms import Lexicon, Phrases, plain_words
from groundswell.models.topics.text import TermWeights
from groundswell.models.topics.training import distinct_rows, reweighted, split


def stems(text, known=()):
    return set(Lexicon("en", known).find_terms(pa.array([text])).stems.to_pylist())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @chef: the #Recipes are GENEROUSLY salted! https://t.co/x 42", {"recip", "gener", "salt"}),
        ("#nationalpizzaday", {"nationalpizzadai", "nation", "pizza"}),
        ("foooood", {"foooood", "food"}),
        ("Café", {"cafe"}),
        ("@only_a_name", set()),
    ],
)
def test_terms(text, expected):
    assert stems(text, ["national", "pizza", "food"]) == expected


def test_phrases_match_whole_words_in_order_within_one_post():
    texts = ["my Apple Watch", "watch apple", "an apple", "watch out", "#scam!", "scampi", ""]
    found = Phrases(["apple watch", "SCAM", "..."]).found_in(plain_words(pa.array(texts)))
    assert found.tolist() == [True, False, False, False, True, False, False]


def test_vectors_are_weighted_and_have_unit_length():
    terms = Lexicon("en", []).find_terms(pa.array(["soup bread bread unknown", "unknown"]))
    rows = TermWeights(pa.array(["bread", "soup"]), np.array([3.0, 4.0])).vectors(terms)
    assert rows.toarray() == pytest.approx(np.array([[0.6, 0.8], [0, 0]]))


def test_stored_rbf_machine_decides_as_scikit_learn_does():
    random = np.random.default_rng(0)
    dense = random.random((80, 6)) * (random.random((80, 6)) < 0.6)
    svm = SVC(C=3, gamma=1.5).fit(dense[:50], dense[:50, 0] > 0.3)
    machine = Classifier(
        sparse.csr_array(svm.support_vectors_), svm.dual_coef_[0], svm.intercept_[0], 1.5, np.zeros(0)
    )
    values = Classifier.from_arrays(machine.to_arrays()).log_odds(sparse.csr_array(dense[50:]))
    assert values == pytest.approx(svm.decision_function(dense[50:]), abs=1e-5)


def on_circle(seed, rule, prevalence=None):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, 600)
    labels = rule(angles)
    rows = unit_rows(sparse.csr_array(np.c_[np.cos(angles), np.sin(angles)]))
    return Examples(rows, labels, reweighted(labels, prevalence))


@pytest.mark.parametrize(("lobes", "kernel"), [(1, "linear"), (2, "rbf")])
def test_search_takes_rbf_only_where_it_pays(lobes, kernel):
    training, validation = (on_circle(seed, lambda angles: np.sin(lobes * angles) > 0) for seed in (0, 1))
    _, trials = search(training, validation, try_linear=True)
    assert trials[0].kernel == kernel


def test_probabilities_average_to_the_prevalence():
    def noisy(angles):
        return np.sin(angles) + np.random.default_rng(0).normal(size=len(angles)) > 0

    validation = on_circle(1, noisy, prevalence=0.04)
    classifier, _ = search(on_circle(0, noisy), validation, try_linear=True)
    mean = np.average(classifier.probabilities(validation.rows), weights=validation.weights)
    assert mean == pytest.approx(0.04, abs=0.002)


def test_split_is_60_20_20_in_each_class_and_ignores_copies_and_order():
    texts = np.array([f"post {row % 100}" for row in range(200)])
    labels = np.arange(200) % 5 == 0
    rows = distinct_rows(pa.array(texts), labels)
    backwards = distinct_rows(pa.array(texts[::-1]), labels[::-1])
    assert texts[rows].tolist() == texts[::-1][backwards].tolist()
    parts = split(labels[rows], "texts")
    assert [(len(part), labels[rows][part].sum()) for part in parts] == [(60, 12), (20, 4), (20, 4)]
    with pytest.raises(GroundswellError, match="but there are 3 and 12"):
        split(labels[:15], "texts")


def test_fusion_is_bayes_rule():
    def confusion(no_no, no_yes, yes_no, yes_yes):
        counts = np.array([no_no, no_yes, yes_no, yes_yes]) * 1e6
        return confusion_matrix(np.array([0, 0, 1, 1]), np.array([0.2, 0.8, 0.2, 0.8]), counts)

    text, image = confusion(85, 5, 2, 8), confusion(40, 10, 5, 45)
    fused = fuse(np.array([0.2, 0.8]), text, np.array([0.8, 0.2]), image)
    # Prior 0.1. Text no, image yes: .1 * .2 * .9 against .9 * 85/90 * .2; and so on.
    assert fused == pytest.approx([0.018 / (0.018 + 0.17), 0.008 / (0.008 + 0.04)], rel=1e-4)


def test_seeds_are_the_words_of_relevant_posts(floods):
    assert set(floods.settings.seed_terms) == {"flood", "river", "evacuated", "sandbags", "levee", "rescue"}


def test_a_saved_topic_scores_the_same(floods, labelled, picture, tmp_path):
    posts = labelled[:4].append_column("image", pa.array([picture(99, blue=True)] * 4))
    floods.save(tmp_path)
    assert Topic.load(tmp_path).score(posts) == floods.score(posts)


def test_shipped_food_topic():
    posts = {
        "Making homemade lasagna for dinner tonight": True,
        "sooo hungryyy right now": True,
        "Happy #NationalPizzaDay": True,
        "Apple announces a new iPhone": False,
        "The Senate votes on the budget tomorrow": False,
        "": False,
    }
    assert Topic.load("food").score(pa.table({"text": list(posts)}))["relevant"].to_pylist() == [
        *posts.values()
    ]

import pytest

from backporter_executor.git.search import grep


@pytest.mark.parametrize("others", [0, 300, 20_000], ids=["few", "many", "too many for PCRE"])
def test_texts_are_literal_and_words_are_whole(repo, store, others):
    repo.commit({"a.c": "size_max\nsize\nresize; a.b\naxb\nsize_maximum\n"})
    texts = ["size", "size_max", "a.b", *(f"absent_{n}" for n in range(others))]
    words, _ = grep(store, repo.tree, texts, whole_words=True)
    assert [hit.line for hit in words] == [1, 2, 3]
    assert [hit.line for hit in grep(store, repo.tree, texts)[0]] == [1, 2, 3, 5]
    assert grep(store, repo.tree, []) == ([], False)

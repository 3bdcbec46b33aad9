"""A Hypothesis strategy for input that is almost right, which gets further into a parser than noise does."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, samples):
    """One of the byte strings in `samples`, with a few runs of bytes replaced, removed or put in."""
    data = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        replacement = draw(st.binary(max_size=4))
        length = draw(st.sampled_from([len(replacement), len(replacement), 0, 3, len(data)]))
        data = data[:start] + replacement + data[start + length :]
    return data

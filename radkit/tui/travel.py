from radkit.tui.view import View


def go_to(view: View, text: str) -> None:
    view.go_to(text)

"""The kinds of pane that pages are made of. Start at `pane`.

Pane
  Sheet           lines of prose that scroll
    Companion     about the row that is chosen in another pane, such as `Details`
  Listing         rows with a cursor and a filter
    Table         of the state at one moment
    Feed          of the history; its cursor travels in time
"""

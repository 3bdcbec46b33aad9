from radkit.tui.panes.listings import Listing as Listing

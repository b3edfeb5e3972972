"""The window. Each part imports only from those after it:

launcher, app, main_window, menus, panels, lessons, files, dialogs, views, workers, state, models, widgets.
"""

"""SGLang's two detectors, and the wrappers around its handlers.

SGLang passes every delta through both detectors, and shows them neither the prompt nor the
request's constraint. `server` supplies those.
"""
